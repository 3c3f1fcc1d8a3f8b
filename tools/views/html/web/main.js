// The header, the theme and the choice of device.

function showDevice(data, device) {
  show("main", byId("device-view").content.cloneNode(true));
  const model = new DeviceModel(data, device);
  showVerdict(model);
  new SiteTable(model);
  new GroupTable(model);
  showTensors(model);
  new FlameGraph(model);
  const drawn = [new MapView(model), new StepCurve(model), new Timeline(model)];
  const refresh = () => drawn.forEach((view) => view.refresh());
  refresh();
  return refresh;
}

function showHeader(data) {
  const occasions = {
    oom: "at an OOM", exit: "at exit", signal: "on a signal",
    spill: "at the first spill", corruption: "when damage was found",
  };
  document.title = `${visible(data.title)} \u2013 Glassheap`;
  show("file", data.title);
  show("badges", [
    data.simulated && "simulated device",
    data.origin === "pytorch" && "PyTorch snapshot",
    occasions[data.occasion],
    data.rank !== null && `rank ${data.rank}`,
    data.steps > 0 && `step ${data.steps.toLocaleString("en")}`,
  ].filter(Boolean).map((text) => [element("span", { class: "badge" }, text), " "]));
}

function main() {
  const data = JSON.parse(byId("data").textContent);
  let refresh = () => {};
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const setTheme = (isDark) => {
    document.documentElement.dataset.theme = isDark ? "dark" : "light";
    refresh();
  };
  setTheme(dark.matches);
  dark.onchange = () => setTheme(dark.matches);
  byId("theme").onclick = () => setTheme(document.documentElement.dataset.theme !== "dark");
  addEventListener("resize", () => refresh());
  showHeader(data);

  const buttons = data.devices.map((device, i) =>
    element("button", { type: "button", click: () => choose(i) }, `GPU ${device.report.index}`));
  const choose = (chosen) => {
    buttons.forEach((button, i) => button.setAttribute("aria-pressed", i === chosen));
    refresh = showDevice(data, data.devices[chosen]);
  };
  if (buttons.length > 1) show("devices", buttons);
  if (buttons.length > 0) choose(Math.max(0, data.devices.findIndex((device) => device.report.failure)));
  else show("main", element("section", {}, element("h1", {}, "The process had not used a device.")));
  document.documentElement.dataset.ready = "true";
}
