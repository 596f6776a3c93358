"use strict";
// Keys and clicks take turns in one queue, each on the page as the one before it left it.
// So a marker can type ahead of the server, and no key lands on the wrong answer.
const $ = (selector, root = document) => root.querySelector(selector);
const queue = [];
let busy = false, loaded = location.href, timer;

async function enqueue(job) {
  queue.push(job);
  if (busy) return;
  document.body.ariaBusy = busy = true;
  while (queue.length) {
    try {
      await queue.shift()();
    } catch (error) {
      queue.length = 0;
      const offline = "Not saved: fairmark does not answer. Is it still running?";
      $("#notice span").textContent = error instanceof TypeError ? offline : error.message;
      $("#notice").hidden = false;
    }
  }
  document.body.ariaBusy = busy = false;
}

async function load(address, options, parts = ["#bar", "#main"]) {
  const response = await fetch(address, options);
  const text = await response.text();
  if (response.status === 409) {
    const typed = ["comment", "text", "why"].map((name) => options.body.get(name)).filter(Boolean);
    await load(loaded);
    throw new Error([text, ...typed.map((words) => `You had typed: ${words}`)].join("\n"));
  }
  if (!response.ok) throw new Error(text);
  const page = new DOMParser().parseFromString(text, "text/html");
  for (const part of parts) $(part).replaceWith($(part, page));
  [document.title, loaded, $("#notice").hidden] = [page.title, response.url, true];
  settle();
}

function settle() {
  // Browsers don't break a formula into lines, and a marker would miss the end of a wide one.
  for (const math of document.querySelectorAll(".prose math:not([style])")) {
    const fit = (math.closest(".prose").clientWidth - 8) / math.scrollWidth;
    if (fit > 0 && fit < 1 && math.scrollWidth > math.parentNode.clientWidth) math.style.fontSize = `${Math.max(fit, 0.6)}em`;
  }
  clearTimeout(timer);
  if ($("[data-busy]")) timer = setTimeout(() => enqueue(() => load(loaded)), 500);
}

const changed = () => [...document.querySelectorAll("[name=comment]")].find((field) => field.value !== field.defaultValue);

// The fields stay in place: a marker who lost the focus would type commands without knowing it.
async function saveComment() {
  const field = changed(), sent = field?.value;
  if (!field) return;
  await send($("[value=save]", field.form), ["#seen-mark", "#seen-add", "#flags", "#saved"]);
  field.defaultValue = sent;
}

async function go(address) {
  await saveComment();
  await load(address);
  const { hash } = new URL(address);
  history.pushState(null, "", loaded + hash);
  if (hash) $(hash).scrollIntoView();
  else scrollTo(0, 0);
}

async function send(button, parts = ["#panel"]) {
  if (!button?.form.reportValidity()) return;
  if (button.dataset.confirm && !confirm(button.dataset.confirm)) return;
  const body = new URLSearchParams(new FormData(button.form, button));
  const panel = button.closest("#panel");
  if (panel) body.set("members", panel.dataset.members);
  await load(loaded, { method: "POST", body }, panel ? [...parts, "#progress", "#files"] : undefined);
}

async function search(form) {
  await load(`${form.action}?${new URLSearchParams(new FormData(form))}`, {}, ["#found"]);
  history.replaceState(null, "", loaded);
}

function remember(name, value) {
  document.cookie = `fairmark-${name}=${encodeURIComponent(value)}; path=/; max-age=31536000; samesite=strict`;
}

async function activate(element) {
  if (element.matches("a")) return go(element.href);
  if (element.id === "help") return $("dialog").showModal();
  if (element.id === "hide") {
    remember("hidden", element.ariaPressed === "true" ? 0 : 1);
    return load(loaded);
  }
  if (element.matches("button")) return send(element);
  if (element.matches("summary")) {
    element.parentNode.open ^= true;
    element = $("input:not([type=hidden])", element.parentNode);
  }
  element?.focus();
  if (element?.matches("textarea")) element.selectionStart = element.value.length;
  else element?.select?.();
}

async function finish(field) {
  if (field.type === "search") {
    await search(field.form);
    return $("#found td a") && go($("#found td a").href);
  }
  if (field.name === "comment") await saveComment();
  else if (field.form) return send($("button", field.form));
  field.blur();
}

const isField = (element) => element.matches("input, textarea, select");

// A key that was pressed while the queue was busy: do what the browser would have done with it.
async function press(key, shift) {
  const focused = document.activeElement;
  if (key === "Escape") {
    $("#notice").hidden = true;
    return focused.blur();
  }
  if (key === "Tab") {
    const all = [...document.querySelectorAll("a, button, input, select, textarea, summary")].filter((e) => e.checkVisibility());
    const next = all[all.indexOf(focused) + (shift ? -1 : 1)];
    next?.focus();
    return next?.matches("input") && next.select();
  }
  if (!isField(focused)) {
    if (!$("#notice").hidden) return; // Else the next key would sweep it away unread.
    const target = key === "Enter" && focused.closest("a, button, summary");
    const element = target || $(`[data-key="${CSS.escape(key)}"]`);
    return element && activate(element);
  }
  if (key === "Enter" && !shift) return finish(focused);
  if (!focused.setRangeText) return;
  const { selectionStart: start, selectionEnd: end } = focused;
  if (key === "Backspace") focused.setRangeText("", Math.max(0, start - (start === end)), end, "end");
  else focused.setRangeText(key === "Enter" ? "\n" : key, start, end, "end");
  focused.dispatchEvent(new Event("input", { bubbles: true }));
}

addEventListener("keydown", (event) => {
  const { key, shiftKey, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || $("dialog").open) return;
  const ours = key === "Escape" || (key === "Enter" && !shiftKey);
  const native = isField(target) ? !ours : !ours && !$(`[data-key="${CSS.escape(key)}"]`);
  if (busy ? !/^(.|Enter|Escape|Tab|Backspace)$/u.test(key) : native) return;
  if (key === "Enter" && target.matches("[download], [target]")) return;
  event.preventDefault();
  // A key that is held down would toggle an item on and off, or skip answers unseen.
  if (!event.repeat || isField(target) || "jk".includes(key)) enqueue(() => press(key, shiftKey));
});

addEventListener("click", (event) => {
  const element = event.target.closest("a:not([download], [target]), button");
  if (event.detail) event.target.closest("summary")?.blur(); // So that Enter still moves on.
  if (!element || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  element.blur();
  const again = () => (element.isConnected || !element.value ? element : $(`[value="${element.value}"]`));
  enqueue(() => again() && activate(again()));
});

// Pressing a button or a link must not take the focus first: leaving the comment redraws them.
addEventListener("mousedown", (event) => {
  if (changed() && event.target.closest("a, #panel > form:first-of-type button")) event.preventDefault();
});
addEventListener("focusout", ({ target }) => target.name === "comment" && enqueue(saveComment));
addEventListener("change", ({ target }) => target.id === "marker" && remember("marker", target.value));
addEventListener("input", ({ target }) => {
  if (target.type !== "search") return;
  clearTimeout(timer);
  timer = setTimeout(() => enqueue(() => target.isConnected && search(target.form)), 120);
});
addEventListener("submit", (event) => event.preventDefault());
addEventListener("popstate", () => enqueue(async () => (await saveComment(), load(location.href))));
addEventListener("beforeunload", (event) => (busy || changed()) && event.preventDefault());
if (!document.cookie.includes("fairmark-seat=")) remember("seat", crypto.randomUUID());
document.body.ariaBusy = false;
settle();
