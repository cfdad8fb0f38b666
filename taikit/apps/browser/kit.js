
// The kit. Each node becomes elements and text nodes, so nothing that a tool says is ever read as markup.

function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made[name] = value;
    else if (value != null && value !== false) made.setAttribute(name, value);
  }
  made.append(...children.flat().filter(child => child != null));
  return made;
}

const notice = (tone, ...children) => element("div", { class: `notice ${tone}` }, ...children);
const note = node => node.note ? element("p", { class: "muted" }, node.note) : null;
const within = (node, path) => (node.children ?? []).map((child, number) => draw(child, `${path}.${number}`));

// By the paths of their nodes, so that they outlast a redrawing.
const chosenTabs = new Map();
const typed = new Map();

const KIT = {
  stack: (node, path) => element("div", { class: `stack ${node.style ?? ""}` }, within(node, path)),
  card: (node, path) => element("section", { class: "card" }, node.label ? element("h3", {}, node.label) : null, within(node, path)),
  text: node => element(node.style === "heading" ? "h2" : "p", { class: `text ${node.style ?? ""}` }, node.text),
  badge: node => element("span", { class: `badge ${node.tone}` }, node.text),
  problem: node => notice("bad", node.text),
  stat: node => element("div", { class: "stat" },
    element("span", {}, node.label), element("strong", {}, node.text || "—"), node.note ? element("span", {}, node.note) : null),
  button: (node, path) => element("button", {
    type: "button", id: path, title: `Calls ${node.tool}`, onclick: event => act(node, node.args ?? {}, event.target),
  }, node.label),
  bar: chart(bars),
  line: chart(line),
  markdown,
  table,
  tabs,
  form,
};

function draw(node, path) {
  return KIT[node.type](node, path);
}

function markdown(node, path) {
  const made = element("div", { class: "markdown" });
  // The server has escaped all HTML in it, and the policy would run and load none.
  made.innerHTML = node.html;
  // With no href, the frame can neither be led away nor look the host up.
  made.querySelectorAll("a[href]").forEach((link, number) => link.replaceWith(element("a", {
    id: `${path}.${number}`, role: "link", tabindex: 0, title: link.getAttribute("href"),
    onclick: event => follow(event.currentTarget),
    onkeydown: event => event.key === "Enter" && follow(event.currentTarget),
  }, [...link.childNodes])));
  return made;
}

function table(node, path) {
  if (!node.children) return note(node) ?? element("p", {});
  const isNumber = text => /^-?\d+(\.\d+)?$/.test(text);
  const kinds = node.labels.map((_, at) => node.children.every(row => isNumber(row.children[at].text)) && "number");
  const headings = node.labels.map((label, at) => element("th", { scope: "col", class: kinds[at] }, label));
  if (node.children[0].children.length > headings.length) {
    headings.push(element("th", { scope: "col" }, element("span", { class: "unseen" }, "Actions")));
  }
  const rows = node.children.map((row, number) =>
    element("tr", {}, within(row, `${path}.${number}`).map((cell, at) =>
      element("td", { class: kinds[at] || (/^\S{1,24}$/.test(cell.textContent) && "word") }, cell))));
  return element("div", { class: "scrolls", tabindex: 0 },
    element("table", {}, element("thead", {}, element("tr", {}, headings)), element("tbody", {}, rows)), note(node));
}

function tabs(node, path) {
  const count = node.children.length;
  const choose = chosen => {
    chosenTabs.set(path, chosen);
    buttons.forEach((button, number) => {
      button.setAttribute("aria-selected", number === chosen);
      button.tabIndex = number === chosen ? 0 : -1;
      panels[number].hidden = number !== chosen;
    });
    return buttons[chosen];
  };
  const buttons = node.children.map((tab, number) => element("button", {
    type: "button", role: "tab", id: `${path}.${number}`,
    onclick: () => choose(number),
    onkeydown: event => {
      const step = { ArrowRight: 1, ArrowLeft: count - 1 }[event.key];
      if (step) choose((number + step) % count).focus();
    },
  }, tab.label));
  const panels = node.children.map((tab, number) =>
    element("div", { class: "tab", role: "tabpanel", "aria-labelledby": `${path}.${number}` }, within(tab, `${path}.${number}`)));
  choose(Math.min(chosenTabs.get(path) ?? 0, count - 1));
  return element("div", { class: "tabs" }, element("div", { role: "tablist" }, buttons), panels);
}

function form(node, path) {
  const inputs = node.fields.map(field => input(field, `${path}.${node.tool}.${field.name}`));
  const labels = node.fields.map((field, number) => {
    const text = [field.label ?? field.name, field.required ? element("span", { class: "muted", "aria-hidden": "true" }, " *") : null];
    return element("label", {}, field.kind === "checkbox" ? [inputs[number], " ", ...text] : [...text, inputs[number]]);
  });
  const submit = element("button", { id: path, title: `Calls ${node.tool}` }, node.label);
  const onsubmit = event => {
    event.preventDefault();
    const args = parse(JSON.stringify(node.args ?? {}));
    node.fields.forEach((field, number) => put(args, field.name.split("."), valueOf(field, inputs[number])));
    act(node, args, submit, () => inputs.forEach(each => typed.delete(each.id)));
  };
  return element("form", { onsubmit }, labels, submit);
}

function input(field, id) {
  const property = field.kind === "checkbox" ? "checked" : "value";
  const shared = { id, required: field.required, oninput: event => typed.set(id, event.target[property]) };
  const options = ["", ...field.options ?? []].map(option => element("option", { value: option }, option));
  const made = field.kind === "select" ? element("select", shared, options)
    : field.kind === "multiline" ? element("textarea", { ...shared, rows: 3 })
    : element("input", { ...shared, type: field.kind ?? "text", step: field.kind === "number" && "any" });
  made[property] = typed.get(id) ?? field.value ?? "";
  return made;
}

function valueOf(field, control) {
  if (field.kind === "checkbox") return control.checked;
  if (control.value === "") return undefined;
  if (field.kind !== "number") return control.value;
  return /^-?[1-9]\d*$/.test(control.value) ? parse(control.value) : control.valueAsNumber;
}

function put(object, [name, ...rest], value) {
  if (value === undefined) return;
  const inner = Object.hasOwn(object, name) && object[name]?.constructor === Object ? object[name] : {};
  if (rest.length) put(inner, rest, value);
  Object.defineProperty(object, name, { value: rest.length ? inner : value, enumerable: true, configurable: true });
}
