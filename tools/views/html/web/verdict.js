// What happened and what to do: the first thing on the page.

const FINDING_TITLES = {
  oversized_request: "The request is larger than the device",
  mappings: "The driver's mappings ran out",
  cap: "A cap was reached",
  garbage_cycle: "Garbage in a reference cycle",
  held_by_exception: "Held by an exception",
  growth: "Growing step after step",
  lingering_graph: "A lingering autograd graph",
  private_pool: "Held by a private pool",
  pending_frees: "Freed memory waits for another stream",
  fragmentation: "Fragmentation",
  outside: "Held outside the allocator",
  working_set: "The working set",
  spilled: "Stays in host memory",
  corruption: "Corrupted memory",
};

function headline({ data, report }) {
  const lead = (text) => element("span", { class: "lead" }, text);
  if (report.failure) {
    const event = data.occasion === "spill" ? "Had to spill: " : "Out of memory: ";
    return [lead(event), `${formatSize(report.failure.bytes)} wanted at `,
      code(report.failure.where)];
  }
  const faults = report.findings.filter((finding) => finding.kind !== "working_set").length;
  return [lead(faults ? `${count(faults, "finding")}, with ` : "No findings, with "),
    `${formatSize(report.live)} live of ${formatSize(report.reserved)} reserved`];
}

function subhead({ data, report, peak }) {
  const purpose = [report.failure?.operator, report.failure?.module].filter(Boolean);
  return [
    purpose.length > 0 && `It was for \`${purpose.join("` in `")}\`.`,
    report.failure?.short_by && `The job was at least ${formatSize(report.failure.short_by)} short.`,
    peak.length > 0 && `The peak was ${formatSize(report.peak_live)} live and ${formatSize(report.peak_reserved)} reserved.`,
    report.spill && `It spilled up to ${formatSize(report.spill.peak)} to host memory, and needs ${formatSize(report.spill.needs_more)} more on the device.`,
    report.cap !== null && `The process is capped at ${formatSize(report.cap)}.`,
    data.survived_ooms && `It had survived ${count(data.survived_ooms, "OOM")}.`,
    ...data.notes,
  ].filter(Boolean).join(" ");
}

function findingCard(model, finding, first) {
  const onMap = model.report.sites.some((site) => site.where === finding.where);
  const alarming = first && (model.report.failure || finding.kind !== "working_set");
  return element("div", { class: alarming ? "finding first" : "finding" },
    element("div", { class: "bar" },
      element("h3", {}, FINDING_TITLES[finding.kind] ?? finding.kind),
      element("span", {}, element("b", {}, formatSize(finding.bytes)),
        finding.where && [" at ", code(finding.where)],
        finding.holder && [", held by ", code(finding.holder)]),
      element("span", { class: "spacer" }),
      element("span", { class: "code muted small" }, finding.kind),
      onMap && element("button", { type: "button", click: () => model.showOnMap(finding.where) },
        "Show on the map")),
    element("p", {}, prose(finding.evidence)),
    finding.advice && element("p", {}, element("b", {}, "Fix: "), prose(finding.advice),
      finding.enough && !finding.options && element("b", {}, " That alone would have let the request succeed.")),
    finding.options?.length > 1 && element("ul", { class: "options" }, finding.options.slice(1).map((option) =>
      element("li", {}, prose(option.change), element("span", { class: "muted" },
        ` Saves about ${formatSize(option.saves)}${option.enough ? ", which should be enough" : ""}.`)))));
}

function showBalance(report) {
  const parts = ["live", "pending", "cached", "outside", "free"]
    .map((name) => [name, report[name]])
    .filter(([name, bytes]) => bytes > 0 || name === "live");
  const whole = Math.max(report.total ?? 0, report.reserved, 1);
  if (report.failure) parts.push(["wanted", report.failure.bytes]);
  const words = ([name, bytes]) => `${formatSize(bytes)} ${name}`;
  show("balance", parts.filter(([, bytes]) => bytes > 0).map(([name, bytes]) =>
    element("div", { class: name, style: `flex-grow: ${1000 * Math.min(bytes / whole, 2)}` })));
  byId("balance").setAttribute("aria-label", parts.map(words).join(", "));
  show("balance-legend", parts.map((part) => legendItem(swatch(part[0]), words(part))),
    element("li", { class: "muted" },
      report.total ? `on a device of ${formatSize(report.total)}` : "(the file does not give the device's size)",
      report.spilled > 0 && `, and ${formatSize(report.spilled)} spilled to the host`));
}

function showVerdict(model) {
  const report = model.report;
  byId("verdict").classList.toggle("failed", Boolean(report.failure));
  show("headline", headline(model));
  show("subhead", prose(subhead(model)));
  show("findings", report.findings.map((finding, i) => findingCard(model, finding, i === 0)));
  show("remarks", model.remarks.map((remark) => element("p", {}, remark)));
  showBalance(report);
}
