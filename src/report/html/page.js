// The sections of the page. Each is drawn if the run has data for it.

const data = JSON.parse(document.getElementById("data").textContent);
const section = (id, title, ...children) => html("section", { id }, html("h2", {}, title), children);
const hint = (text) => html("p", { class: "faint" }, text);
const fieldsOf = (trace, index) => trace.steps[index]?.fields.map(([name, text]) => [name, trace.texts[text]]);

function header() {
  const figure = ([name, value]) => html("div", {}, html("b", {}, number(value)), " ", html("span", { class: "faint" }, name));
  return html("header", {},
    hint(`endive ${data.command}`),
    html("h1", {}, data.spec, html("span", { class: `badge ${data.passed ? "good" : "bad"}` }, data.result)),
    html("p", {}, data.headline),
    (data.notes ?? []).map(hint),
    data.errors && html("pre", {}, data.errors.trimEnd()),
    html("div", { class: "figures" }, (data.figures ?? []).map(figure)));
}

function stateTable(fields, before) {
  const old = new Map(before);
  const row = ([name, text]) => {
    const was = old.get(name) ?? text;
    const value = was === text ? text : [marked(text, was), html("div", { class: "faint" }, "was ", was)];
    return html("tr", { class: was !== text ? "changed" : before ? "same" : "" }, html("th", {}, name), html("td", {}, value));
  };
  return html("table", { class: "state" }, fields.map(row));
}

function traceSection(trace) {
  const { steps, loop } = trace;
  const [last, pitch] = [steps.length - 1, 28];
  const y = (index) => (index + 0.5) * pitch;
  const rail = svg("svg", { width: 50, height: steps.length * pitch + 14 },
    svg("defs", {}, arrowhead("back", "var(--bad)")),
    svg("path", { class: "rail", d: `M38 ${y(0)}V${y(last)}` }),
    loop && svg("path", { class: "rail loop", d: `M38 ${y(loop.to)}V${y(last) + 9}q0 9 -9 9h-12q-9 0 -9 -9V${y(loop.to) + 9}q0 -9 9 -9h15`, "marker-end": "url(#back)" }),
    svg("path", { class: "rail dots", d: steps.map((_, index) => `M38 ${y(index)}h0`).join("") }));
  const ending = loop && (loop.action ? `${loop.action} leads back to state ${loop.to + 1}` : "stays here for ever");
  const rows = steps.map((step, index) => html("button", { click: () => show(index), title: step.action }, `${index + 1}: ${step.action}`));
  const list = html("div", { class: "scroll steps" }, rail, rows, ending && html("p", { class: "bad" }, ending));

  let current = 0;
  const forward = () => (current < last ? show(current + 1) : loop && show(loop.to, loop.action ?? "stuttering", last));
  const back = html("button", { id: "previous", click: () => show(current - 1) }, "← Previous");
  const next = html("button", { id: "next", click: forward }, "Next →");
  const slider = html("input", { type: "range", min: 0, max: last, "aria-label": "state", input: () => show(slider.valueAsNumber) });
  const panel = html("div", { "aria-live": "polite" });
  function show(index, action = steps[index].action, before = index - 1) {
    rows[current].removeAttribute("aria-current");
    rows[(current = index)].setAttribute("aria-current", "true");
    list.scrollTop = Math.min(Math.max(list.scrollTop, y(index + 2) - list.clientHeight), y(index - 1));
    [slider.value, back.disabled, next.disabled] = [index, index === 0, index === last && !loop];
    panel.replaceChildren(html("h3", {}, `State ${index + 1} of ${steps.length}: ${action}`), stateTable(fieldsOf(trace, index), fieldsOf(trace, before)));
  }
  addEventListener("keydown", (event) => {
    if (event.target === slider || event.altKey || event.metaKey) return;
    if (event.key === "ArrowRight") forward();
    if (event.key === "ArrowLeft" && current > 0) show(current - 1);
  });
  queueMicrotask(() => show(last));
  return section("trace", "Trace", html("div", { class: "split" }, list, html("div", {}, html("div", { class: "controls" }, back, next, slider), panel)));
}

function coverageSection(actions) {
  const most = largest(actions.map(([, steps]) => steps));
  const counts = (tag, values) => values.slice(0, data.depths ? 2 : 1).map((value) => html(tag, { class: "number" }, value));
  const row = ([name, steps, states]) =>
    html("tr", { class: steps ? "" : "bad" },
      html("td", {}, name),
      html("td", { style: "width: 35%" }, steps ? html("div", { class: "bar", style: `width: ${(100 * steps) / most}%` }) : "did not fire"),
      counts("td", [steps, states].map(number)));
  const head = html("tr", {}, html("th", { colspan: 2 }, "action"), counts("th", ["steps", "new states"]));
  return section("coverage", "Coverage by action", html("div", { class: "scroll" }, html("table", {}, head, actions.map(row))));
}

const depthSection = (depths) =>
  section("depths", "States by depth", columns(depths, (index) => `depth ${index + 1}: ${number(depths[index])}`));

function graphSection(graph) {
  const names = [...new Set(graph.actions.map(([name]) => name))];
  const walk = data.trace?.loop ? [...graph.path, graph.path[data.trace.loop.to]] : graph.path;
  const taken = new Set(walk.slice(1).map((to, index) => `${walk[index]} ${to}`));
  const nodes = graph.states.map((values, index) => ({
    label: `${index + 1}`,
    title: values.map((value, at) => `${graph.variables[at]} = ${value}`).join("\n"),
    kind: walk.includes(index) ? "faulty" : index < graph.initial ? "root" : "",
  }));
  // Steps between the same two states share a line.
  const edges = [...Map.groupBy(graph.edges, ([from, to]) => `${from} ${to}`)].map(([key, steps]) => ({
    from: steps[0][0],
    to: steps[0][1],
    title: steps.map((step) => graph.actions[step[2]][1]).join("\n"),
    tint: names.indexOf(graph.actions[steps[0][2]][0]),
    strong: taken.has(key),
  }));
  const panel = html("div", {});
  const choose = (index) => {
    const steps = graph.edges.filter(([from]) => from === index).map(([, to, action]) => hint(`${graph.actions[action][1]} → ${to + 1}`));
    const fields = graph.variables.map((name, at) => [name, graph.states[index][at]]);
    panel.replaceChildren(html("h3", {}, `Node ${index + 1}`), stateTable(fields), html("div", { class: "scroll" }, steps));
  };
  return section("graph", "State graph",
    hint(`${graph.complete ? "" : "Only the part that was searched. "}Initial states are on top${walk.length ? ", and the trace is bold" : ""}. Pick a node to see its state.`),
    html("p", { class: "legend" }, names.map((name, index) => html("span", {}, html("b", { style: `color: ${colour(index)}` }, "━ "), name))),
    html("div", { class: "split picture" }, diagram(nodes, edges, [...Array(graph.initial).keys()], graph.edges, choose), panel));
}

// `cells[lemma][action]` is the list of the other lemmas that it needs, or null if it has a CTI. The type invariant is first.
function proofSection({ lemmas, actions, cells }) {
  const needs = cells.flatMap((row, lemma) => row.flatMap((cell, action) => (Array.isArray(cell) ? cell.map((support) => [lemma, support, action]) : [])));
  const edges = [...Map.groupBy(needs, ([lemma, support]) => `${lemma} ${support}`).values()].map((uses) => ({
    from: uses[0][1],
    to: uses[0][0],
    title: uses.map((use) => actions[use[2]]).join("\n"),
    tint: 0,
  }));
  const needed = new Set(needs.map((need) => need[1]));
  const roots = [...lemmas.keys()].filter((lemma) => !needed.has(lemma));
  const nodes = lemmas.map(([name, text], index) => ({
    label: name.length > 18 ? `${name.slice(0, 17)}…` : name,
    title: text,
    kind: data.ctis.some((cti) => cti.lemma === index) ? "faulty" : "",
  }));
  const panel = html("div", { class: "scroll" });
  const choose = (lemma) => {
    const notable = actions.flatMap((_, action) => (cells[lemma][action]?.length === 0 ? [] : hint(verdictOn(lemma, action))));
    panel.replaceChildren(html("h3", {}, lemmas[lemma][0]), html("code", {}, lemmas[lemma][1]), html("div", {}, notable));
  };
  return section("proof", "Proof graph",
    hint("An arrow leads from a lemma to one whose proof needs it. A red lemma has an open CTI. Pick a lemma to see it."),
    html("div", { class: "split picture" }, diagram(nodes, edges, roots, needs, choose, Math.min(1, lemmas.length - 1)), panel));
}

function verdictOn(lemma, action) {
  const { lemmas, actions, cells } = data.proof;
  const [cell, name] = [cells[lemma][action], lemmas[lemma][0]];
  if (cell === null) return `${actions[action]} can break ${name}.`;
  return `${actions[action]} keeps ${name}${cell.length ? `, given ${cell.map((other) => lemmas[other][0]).join(", ")}` : ""}.`;
}

function gridSection({ lemmas, actions, cells }) {
  const caption = hint("✓ holds by itself; a number counts the other lemmas that it needs; ✕ has a CTI.");
  const cell = (lemma) => (content, action) => {
    const [kind, sign] = content === null ? ["open", "✕"] : content.length ? ["supported", content.length] : ["", "✓"];
    const title = verdictOn(lemma, action);
    return html("td", {}, html("button", { class: kind, title, click: () => (caption.textContent = title) }, sign));
  };
  const row = ([name, text], lemma) => html("tr", {}, html("th", {}, name), cells[lemma].map(cell(lemma)), html("th", { class: "faint" }, html("code", {}, text)));
  const head = html("thead", {}, html("tr", {}, html("td", {}), actions.map((name) => html("th", {}, name))));
  return section("grid", "Lemmas by action", caption, html("div", { style: "overflow: auto" }, html("table", { class: "grid" }, head, html("tbody", {}, lemmas.map(row)))));
}

function roundSection(rounds) {
  const describe = (index) => `round ${index + 1}: ${rounds[index][1]} of ${rounds[index][0]} eliminated, for ${rounds[index][2]}`;
  return section("rounds", "CTIs eliminated by round",
    hint("The faint columns are the CTIs that each round began with."),
    columns(rounds.map((round) => round[1]), describe, rounds.map((round) => round[0])));
}

function ctiSection(ctis) {
  const one = ({ lemma, trace, error }) => {
    const name = data.proof.lemmas[lemma][0];
    const [before, after] = [fieldsOf(trace, 0), fieldsOf(trace, 1)];
    if (!after) return html("div", { class: "cti" }, html("h3", {}, error ?? `An initial state breaks ${name}`), stateTable(before));
    const row = ([variable, was], index) => {
      const now = after[index][1];
      const values = was === now ? [was, now] : [marked(was, now), marked(now, was)];
      return html("tr", { class: was === now ? "" : "changed" }, html("th", {}, variable), html("td", {}, values[0]), html("td", { class: was === now ? "same" : "" }, values[1]));
    };
    const head = html("tr", {}, ["", "before", "after"].map((title) => html("th", { class: "faint" }, title)));
    return html("div", { class: "cti" }, html("h3", {}, `${trace.steps[1].action} breaks ${name}`), html("table", { class: "state" }, head, before.map(row)));
  };
  return section("ctis", "Open counterexamples to induction", ctis.map(one));
}

document.title = `${data.spec}: ${data.result}`;
const halves = [data.coverage?.length && coverageSection(data.coverage), data.depths?.length && depthSection(data.depths)];
if (halves.every(Boolean)) halves.forEach((half) => half.classList.add("half"));
const parts = [
  header(),
  data.trace && traceSection(data.trace),
  data.ctis?.length && ctiSection(data.ctis),
  ...halves,
  data.graph && graphSection(data.graph),
  data.proof && proofSection(data.proof),
  data.proof && gridSection(data.proof),
  data.rounds?.length && roundSection(data.rounds),
];
document.querySelector("main").append(...parts.filter(Boolean));
