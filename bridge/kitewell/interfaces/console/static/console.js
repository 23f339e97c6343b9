// Sends forms, and keeps the page in step with the server. All HTML comes from the server, already escaped.

const csrf = document.querySelector('meta[name="csrf-token"]').content;
const toast = document.getElementById("toast");
// The texts that this script shows are in page.html, where they are translated.
const texts = document.getElementById("texts").dataset;
const FIRST_POLL_MS = 250;
const POLL_MS = 1500;
const LOG_CHARACTERS = 400_000;

async function ask(url, { headers, ...options } = {}) {
  try {
    const response = await fetch(url, { ...options, headers: { "X-CSRF-Token": csrf, "X-Part": "1", ...headers } });
    const json = response.headers.get("Content-Type")?.includes("json");
    return { ok: response.ok, status: response.status, ...(json ? await response.json() : { html: await response.text() }) };
  } catch {
    return { ok: false, status: 0, html: document.getElementById("texts").innerHTML };
  }
}

function put(url, file) {
  const headers = { "X-Filename": encodeURIComponent(file.name.toWellFormed?.() ?? file.name) };
  return ask(url, { method: "PUT", body: file, headers });
}

// A form's file is the request's body, and its other fields then go into the address.
function post(url, form) {
  const fields = new FormData(form);
  const file = form.querySelector("[type=file]")?.files[0];
  if (!file) return ask(url, { method: "POST", body: new URLSearchParams(fields) });
  fields.delete("file");
  return put(`${url}?${new URLSearchParams(fields)}`, file);
}

function refusalIn(html) {
  const { body } = new DOMParser().parseFromString(html, "text/html");
  body.querySelectorAll("[hidden]").forEach((element) => element.remove());
  const link = body.querySelector(".advice");
  link?.remove();
  return { notice: body.textContent.trim(), advice: link?.outerHTML };
}

let toastTimer;
function say({ notice, advice }, failed = false) {
  toast.textContent = notice;
  if (advice) toast.insertAdjacentHTML("beforeend", ` ${advice}`);
  toast.classList.toggle("bad", failed);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.textContent = ""), failed || advice ? 12000 : 4000);
}

// Live updates. Nodes are changed in place, so focus, selection and scrolling stay. What is being typed is left alone.

function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches("[data-keep], [data-changed], [data-marked], [aria-busy]") || old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  // A form is known by its action: a button that has the focus never comes to do something else.
  const key = (node) => [node.nodeName, ...["id", "action", "data-keep"].map((name) => node.getAttribute?.(name))].join();
  const spare = new Map();
  for (const node of old.childNodes) spare.set(key(node), spare.get(key(node)) ?? []).get(key(node)).push(node);
  const pairs = [...fresh.childNodes].map((node) => [spare.get(key(node))?.shift(), node]);
  for (const nodes of spare.values()) nodes.forEach((node) => node.remove());
  let place = old.firstChild;
  for (const [kept, node] of pairs) {
    if (kept) morph(kept, node);
    // Moving an element takes its focus away, so what stands in its way moves instead.
    while (kept && kept !== place && kept.contains(document.activeElement)) {
      const next = place.nextSibling;
      old.append(place);
      place = next;
    }
    if (kept && kept === place) place = place.nextSibling;
    else old.insertBefore(kept ?? node, place);
  }
}

let asked = 0;
let shown = 0;
async function refresh() {
  const turn = ++asked;
  const answer = await ask(location.href);
  if (turn < shown) return;
  shown = turn;
  document.getElementById("offline").hidden = answer.status !== 0;
  if (answer.status === 401 && !document.querySelector("[data-changed]")) location.reload();
  if (!answer.ok) return;
  const fresh = new DOMParser().parseFromString(answer.html, "text/html");
  for (const id of ["top", "main"]) morph(document.getElementById(id), fresh.getElementById(id));
  fill();
}

// Most of what a click sets off is over in a moment, so the first looks after one come sooner.
let pollTimer;
function poll(pause = FIRST_POLL_MS) {
  clearTimeout(pollTimer);
  const timer = setTimeout(async () => {
    const start = performance.now();
    try {
      if (!document.hidden && !document.querySelector("form[aria-busy]")) await refresh();
    } finally {
      const rest = Math.min(15000, 10 * (performance.now() - start));
      if (pollTimer === timer) poll(Math.max(rest, Math.min(POLL_MS, pause * 1.5)));
    }
  }, pause);
  pollTimer = timer;
}

// Parts that come after the page: previews, pages of documents, a webhook's URL, and logs.

const filled = new WeakMap();

function fill() {
  const once = (element, key, work) => filled.get(element) !== key && filled.set(element, key) && work(element);
  document.querySelectorAll("[data-load]").forEach((element) => once(element, "", load));
  document.querySelectorAll("[data-log]").forEach((element) => once(element, "", followLog));
  document.querySelectorAll("[data-preview]").forEach((form) => once(form, form.elements.version.value, preview));
}

async function load(element) {
  const url = element.dataset.load;
  const answer = await ask(url);
  if (url !== element.dataset.load) return;
  element.innerHTML = answer.html;
  if (answer.status === 0 || answer.status === 503) filled.delete(element);
}

const previews = new WeakMap();
function preview(form) {
  clearTimeout(previews.get(form));
  const timer = setTimeout(async () => {
    const answer = await post(form.dataset.preview, form);
    if (previews.get(form) === timer) form.querySelector(".preview").innerHTML = answer.html;
  }, 120);
  previews.set(form, timer);
}

async function followLog(element) {
  let text = "";
  let due = false;
  const draw = () => {
    due = false;
    const atEnd = element.scrollHeight - element.scrollTop - element.clientHeight < 40;
    const cut = text.length > LOG_CHARACTERS ? `… ${texts.logCut}\n` : "";
    element.textContent = cut + text.slice(-LOG_CHARACTERS).replace(/\x1b\[[\d;?]*[A-Za-z]/g, "");
    if (atEnd) element.scrollTop = element.scrollHeight;
  };
  try {
    const response = await fetch(element.dataset.log);
    if (!response.ok) throw new Error(response.statusText);
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let chunk; !(chunk = await reader.read()).done; ) {
      if (!element.isConnected) return reader.cancel();
      text = (text + chunk.value).slice(-LOG_CHARACTERS - 1);
      if (!due) due = setTimeout(draw, 50);
    }
  } catch {
    filled.delete(element);
  }
}

// Double clicks. After a click, another button or page may appear under the pointer. So a small shield covers that
// spot until the click's result has been in view for a moment, and takes the second click.

const SHIELD_MS = 600;
const CONTROLS = "a[href], button, summary, [type=checkbox], label:has([type=checkbox], [type=file])";
const shield = document.body.appendChild(Object.assign(document.createElement("div"), { id: "shield", hidden: true }));
const sending = new Set();
let lastClick;
let shieldTimer;

function raiseShield(click) {
  lastClick = click;
  Object.assign(shield.style, { left: `${click.x}px`, top: `${click.y}px` });
  shield.hidden = false;
  lowerShieldSoon();
}

function lowerShieldSoon() {
  clearTimeout(shieldTimer);
  shieldTimer = setTimeout(() => (shield.hidden ||= !sending.size), SHIELD_MS);
}

function swallow(event) {
  event.preventDefault();
  event.stopPropagation();
}

addEventListener(
  "click",
  (event) => {
    const { target, detail, clientX: x, clientY: y } = event;
    if (target === shield) return swallow(event);
    if (!detail || !target.closest(CONTROLS)) return; // `detail` counts the clicks, and is 0 for a key
    if (detail > 1) swallow(event); // the system may allow more time for a double click than the shield does
    else raiseShield({ x, y, at: Date.now() });
  },
  true,
);
shield.addEventListener("mousedown", swallow); // keeps the focus where it is
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.target.matches(CONTROLS) && swallow(event), true);

// A click that leads to another page is shielded there too.
addEventListener("pagehide", () => lastClick && (sessionStorage.lastClick = JSON.stringify(lastClick)));
function shieldEarlierClick() {
  const click = JSON.parse(sessionStorage.lastClick ?? "null");
  sessionStorage.removeItem("lastClick");
  if (click && Date.now() - click.at < 60_000) raiseShield({ ...click, at: 0 });
}
shieldEarlierClick();

// Forms.

function changed(form) {
  if (!form) return;
  form.toggleAttribute("data-changed", true);
  if (form.dataset.preview) preview(form);
}

// A form is sent once, and not again until the page shows the result.
async function submit(form, button) {
  const question = button?.dataset.confirm ?? form.dataset.confirm;
  if (sending.has(form) || form.hasAttribute("aria-busy") || (question && !confirm(question))) return;
  sending.add(form);
  try {
    await send(form, button);
  } finally {
    sending.delete(form);
    lowerShieldSoon();
  }
}

function unmark(form) {
  form.removeAttribute("data-marked");
  for (const input of form.querySelectorAll("[aria-invalid]")) {
    input.removeAttribute("aria-invalid");
    input.closest(".field").querySelector(".failure")?.remove();
  }
}

// Moves the problems of fields below their inputs, and says whether there was one.
function mark(form, answer) {
  for (const problem of answer?.querySelectorAll("[data-field]") ?? []) {
    const input = form.elements.namedItem(problem.dataset.field);
    const field = input?.closest?.(".field");
    if (!field) continue;
    field.appendChild(problem.querySelector(".failure")).hidden = false;
    field.closest("details")?.toggleAttribute("open", true);
    input.setAttribute("aria-invalid", "true");
    problem.remove();
  }
  const first = form.querySelector("[aria-invalid]");
  first?.focus();
  return form.toggleAttribute("data-marked", Boolean(first));
}

async function send(form, button) {
  const into = document.getElementById(form.dataset.into ?? "") ?? form.querySelector(".answer");
  into?.replaceChildren();
  unmark(form);
  form.setAttribute("aria-busy", "true");
  const answer = await post(button?.getAttribute("formaction") ?? form.getAttribute("action"), form);
  if (answer.ok) form.removeAttribute("data-changed");
  if (answer.version) {
    // To the page's other forms for that file, this save is no edit made meanwhile.
    const old = form.elements.version.value;
    for (const input of document.querySelectorAll("[name=version]")) if (input.value === old) input.value = answer.version;
  }
  if (answer.go) {
    sessionStorage.lastAnswer = JSON.stringify(answer);
    return location.assign(answer.go);
  }
  form.removeAttribute("aria-busy");
  if (answer.html && into) into.innerHTML = answer.html;
  else if (answer.html) say(refusalIn(answer.html), true);
  if (!answer.ok) return mark(form, into) || into?.scrollIntoView({ block: "nearest" });
  document.querySelectorAll("[data-again]").forEach((element) => filled.delete(element));
  await refresh();
  if (!form.hasAttribute("data-changed")) form.reset();
  if (answer.notice) say(answer);
  poll();
}

document.addEventListener("submit", (event) => {
  if (event.target.getAttribute("method") !== "post") return;
  event.preventDefault();
  submit(event.target, event.submitter);
});
document.addEventListener("input", (event) => changed(event.target.form));
document.addEventListener("change", ({ target }) => {
  if (!target.dataset.loads) return;
  const part = document.getElementById(target.dataset.into);
  part.dataset.load = `${target.dataset.loads}?${new URLSearchParams({ [target.name]: target.value })}`;
  part.replaceChildren();
  filled.delete(part);
  fill();
});
document.addEventListener("reset", (event) => event.target.removeAttribute("data-changed"));
addEventListener("beforeunload", (event) => document.querySelector("[method=post][data-changed]") && event.preventDefault());
addEventListener("pageshow", () => {
  document.querySelectorAll("[aria-busy]").forEach((form) => form.removeAttribute("aria-busy"));
  shieldEarlierClick();
});

let rowNumber = 10000;
document.addEventListener("click", async ({ target }) => {
  document.querySelectorAll(".menu[open]").forEach((menu) => (menu.open = menu.contains(target)));
  const { form } = target;
  if (target.matches("[data-add]")) {
    const rows = form.querySelector("[data-rows]");
    rows.insertAdjacentHTML("beforeend", form.querySelector("template").innerHTML.replaceAll('"NEW.', `"${rowNumber++}.`));
    rows.lastElementChild.querySelector("select, input:not([type=hidden])").focus();
    changed(form);
  } else if (target.matches("[data-remove]")) {
    target.closest("fieldset").remove();
    form.querySelector("[data-add]").focus();
    changed(form);
  } else if (target.matches("[data-copy]")) {
    const input = target.previousElementSibling;
    input.select();
    try {
      await navigator.clipboard.writeText(input.value);
      say({ notice: texts.copied });
    } catch {
      say({ notice: texts.selected });
    }
  }
});
document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape") document.querySelector(".menu[open] summary")?.click();
});

// Files that are dropped anywhere on the page with the box, or chosen in it.

async function upload(box, files) {
  const list = box.querySelector(".uploads");
  const rows = files.map((file) => {
    const row = list.appendChild(document.createElement("li"));
    row.appendChild(document.createElement("a")).textContent = file.name;
    row.appendChild(document.createElement("span")).textContent = texts.waiting;
    return row;
  });
  for (const [index, file] of files.entries()) {
    const [link, state] = rows[index].children;
    state.textContent = texts.sending;
    const answer = await put(box.dataset.upload, file);
    const refusal = answer.status ? refusalIn(answer.html).notice : texts.notSent;
    state.textContent = answer.ok ? answer.notice : refusal;
    state.className = answer.ok ? "muted" : "failure";
    if (answer.ok) link.href = answer.go;
  }
  poll();
}

const box = document.querySelector("[data-upload]");
if (box) {
  box.addEventListener("change", ({ target }) => {
    upload(box, [...target.files]);
    target.value = "";
  });
  for (const name of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(name, (event) => {
      event.preventDefault();
      box.classList.toggle("over", name === "dragover");
      if (name === "drop") upload(box, [...event.dataTransfer.files]);
    });
  }
}

// An invoice's page: a field's words are highlighted, and a click on a word fills the field that was chosen last.

let chosenField;
document.addEventListener("focusin", ({ target }) => {
  if (!target.matches("form.invoice input")) return;
  chosenField = target.name;
  for (const word of document.querySelectorAll("[data-fields]")) {
    word.classList.toggle("chosen", word.dataset.fields.split(" ").includes(chosenField));
  }
});
document.addEventListener("mousedown", (event) => event.target.matches("[data-word]") && event.preventDefault());
document.addEventListener("click", ({ target, shiftKey }) => {
  if (!target.matches("[data-word]")) return;
  const form = document.querySelector("form.invoice");
  const field = form.elements[chosenField] ?? form.querySelector(".doubted input");
  if (!field) return form.elements[target.dataset.fields?.split(" ")[0]]?.focus();
  const { word, cell, date, amount } = target.dataset;
  if (field.type === "date") field.value = date ?? field.value;
  else if (["net", "tax", "gross", "prepaid", "rounding", "due"].includes(field.name)) {
    const sign = field.value.startsWith("-") ? "-" : ""; // a page's minus can stand anywhere, so the field keeps its own
    field.value = amount ? sign + amount : word;
  } else if (shiftKey) field.value = `${field.value} ${word}`.trim();
  else field.value = ["seller", "buyer", "iban", "sellerVatId"].includes(field.name) ? cell : word.replace(/^.*[#:]/, "");
  changed(form);
  field.focus({ preventScroll: true });
});

if (sessionStorage.lastAnswer) say(JSON.parse(sessionStorage.lastAnswer));
sessionStorage.removeItem("lastAnswer");
document.querySelectorAll("nav [aria-current]").forEach((link) => (link.parentElement.scrollLeft = link.offsetLeft - 120));
document.addEventListener("visibilitychange", () => document.hidden || refresh());
fill();
poll();
