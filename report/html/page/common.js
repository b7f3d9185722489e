// What the other scripts share. Text only ever enters the page as text nodes, never as markup.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat(2)) element.append(child);
  return element;
}
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const ROUGH = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const figure = (x) => (Number.isInteger(x) || Math.abs(x) >= 100 ? WHOLE : ROUGH).format(x);
const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
const clipped = (name, most) => (name.length > most ? `${name.slice(0, most / 2 - 1)}\u2026${name.slice(-most / 2)}` : name);
const card = (label, value, detail) =>
  html("div", { class: "figure", id: `figure-${label.toLowerCase()}` }, label, html("b", {}, value), html("span", { class: "hint" }, detail));
const compareText = new Intl.Collator("en", { numeric: true }).compare;
/** The least of 1, 2 and 5 times a power of ten that cuts `span` into at most `count` steps. */
function roundStep(span, count) {
  const unit = 10 ** Math.floor(Math.log10(span / count));
  return unit * [1, 2, 5, 10, 20].find((factor) => span / (factor * unit) <= count);
}
const definitions = (pairs) => pairs.map(([term, text]) => [html("dt", {}, term), html("dd", {}, text)]);

/** A table's rows as objects. */
function records(name) {
  const { headings, rows } = data.tables[name];
  return rows.map((row) => Object.fromEntries(headings.map((heading, i) => [heading, row[i]])));
}

/** Lists of items, by each of the keys that `keysOf` gives for an item. */
function grouped(items, keysOf) {
  const groups = new Map();
  for (const item of items) {
    for (const key of new Set(keysOf(item))) groups.has(key) ? groups.get(key).push(item) : groups.set(key, [item]);
  }
  return groups;
}
