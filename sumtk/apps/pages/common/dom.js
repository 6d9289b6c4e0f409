// Users' text reaches a page only through textContent, append and attributes, so it is never read as HTML.
const byId = id => document.getElementById(id);
const create = (tag, properties) => Object.assign(document.createElement(tag), properties);
const add = (parent, tag, properties) => parent.appendChild(create(tag, properties));
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
