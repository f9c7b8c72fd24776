import { address, get } from "../core/api.js";
import { h, section } from "../core/dom.js";
import { capital, count, dates, dotted, number, when } from "../core/format.js";
import { setTitle } from "../core/router.js";
import { barList } from "../parts/bars.js";
import { endless } from "../parts/paging.js";
import { region } from "../parts/states.js";

const finished = dates({ dateStyle: "medium", timeStyle: "short", timeZone: undefined });

const figure = (value, label) =>
  h("div.panel.figure", {}, h("b", {}, number(value)), h("span.muted", {}, label));
const histogram = (title, bins) =>
  section(title, barList(bins.map(({ label, count }) => ({ label, value: count }))));

const shares = (title, filter, counts) =>
  section(
    title,
    barList(
      Object.entries(counts).map(([name, value]) => ({
        label: capital(name),
        value,
        href: name !== "unknown" && address("/", { [filter]: name, all: true }),
      })),
    ),
  );

const tableRow = (cells) =>
  h(
    "tr",
    {},
    cells.map((cell) => h("td", { dir: "auto" }, cell)),
  );

const table = (headings, rows) =>
  h(
    "div.table",
    { tabindex: "0" },
    h(
      "table",
      {},
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          headings.map((heading) => h("th", {}, heading)),
        ),
      ),
      h("tbody", {}, rows.map(tableRow)),
    ),
  );

function problemTable({ rows, total }) {
  const cells = ({ file, line, field, value, cause, kept }) =>
    [file, line, field, value, cause, kept ? "Kept" : "Skipped"];
  const element = table(["File", "Line", "Field", "Value", "Cause", "Row"], rows.map(cells));
  const tally = h("p.muted", { role: "status" });
  function append(page) {
    element.querySelector("tbody").append(...page.map(cells).map(tableRow));
    const shown = rows.length < total ? `; the first ${number(rows.length)} are shown` : "";
    tally.textContent = `${count(total, "problem")}${shown}.`;
  }
  append([]);
  const fetchPage = async (offset) => (await get("/problems", { offset })).rows;
  return [tally, element, endless(rows, total, fetchPage, append, true).element];
}

function importReport({ runs, problems }) {
  const outcome = (counts) =>
    dotted(
      ...Object.entries(counts)
        .filter(([, value]) => value)
        .map(([name, value]) => `${number(value)} ${name.replaceAll("_", " ")}`),
    );
  return section(
    "Import report",
    table(
      ["Run", "Finished", "Inputs", "Result"],
      runs.map((run) => [
        run.id,
        finished.format(new Date(run.finished)),
        run.inputs.map((input) => input.source).join(", "),
        outcome(run.counts),
      ]),
    ),
    problems.total
      ? problemTable(problems)
      : h("p.muted", {}, "Everything was read without a problem."),
  );
}

function draw(facts) {
  const held = facts.in_events ?? facts.items; // An older published copy does not say.
  const perEvent = facts.events ? Math.round((10 * held) / facts.events) / 10 : 0;
  const span = facts.start && `${when(facts.start, "day")} to ${when(facts.end, "day")}`;
  return h(
    "div.overview",
    {},
    h(
      "header",
      {},
      h("h1", {}, "Overview"),
      h("p.muted", {}, dotted(span, facts.undated && count(facts.undated, "undated item"))),
    ),
    h(
      "div.figures",
      {},
      figure(facts.events, "events, small ones included"),
      figure(facts.stories, "stories of several events"),
      figure(facts.items, "items"),
      figure(facts.users, "people"),
      figure(perEvent, "items per event"),
    ),
    h(
      "div.panels",
      {},
      histogram("Items per event", facts.items_per_event),
      histogram("People per event", facts.users_per_event),
      histogram("Duration", facts.duration),
    ),
    h(
      "div.panels",
      {},
      shares("Personal and social events", "audience", {
        personal: facts.personal,
        social: facts.social,
      }),
      shares("Reach", "reach", facts.reach),
    ),
    importReport(facts),
  );
}

export function overviewPage() {
  const { element, load } = region(draw, 6);
  load("/overview");
  return { element, update: () => setTitle("Overview") };
}
