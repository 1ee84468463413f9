// A list of suggestions that follows a text box.

import { fill, h, newId } from "../dom.js";

/** `source(signal)` gives `{label, detail, pick}`s for what the box holds now. Returns the list. */
export function suggest(input, source, { label = "Suggestions", picksFirst = false } = {}) {
  const list = h("ul.suggestions", {
    id: newId(),
    role: "listbox",
    "aria-label": label,
    tabindex: -1,
    hidden: true,
  });
  let options = [];
  let active = -1;
  let asking = null;
  let isEnterWaiting = false; // Enter came before the answer, and means its first option.
  input.setAttribute("aria-autocomplete", "list");
  input.setAttribute("aria-controls", list.id);

  function show(found) {
    options = found;
    list.hidden = !found.length;
    fill(list, found.map(row));
    activate(picksFirst && found[0]?.pick ? 0 : -1);
  }

  function row(option, index) {
    const onmousedown = (event) => (event.preventDefault(), pick(option)); // Keeps the focus in the box.
    return h(
      "li",
      { id: `${list.id}-${index}`, role: "option", "aria-disabled": !option.pick && "true", onmousedown },
      h("span", null, option.label),
      " ",
      option.detail && h("span.muted", null, option.detail),
    );
  }

  function activate(index) {
    active = index;
    [...list.children].forEach((child, at) => child.setAttribute("aria-selected", at === index));
    input.setAttribute("aria-activedescendant", list.children[index]?.id ?? "");
    list.children[index]?.scrollIntoView({ block: "nearest" });
  }

  function close() {
    asking?.abort();
    asking = null;
    show([]);
  }

  function pick(option) {
    close();
    option.pick?.();
  }

  async function ask() {
    isEnterWaiting = false;
    asking?.abort();
    const { signal } = (asking = new AbortController());
    const found = await source(signal).catch(() => []); // Typing goes on without suggestions.
    if (signal.aborted) return;
    asking = null;
    show(found);
    if (!isEnterWaiting) return;
    if (options[active]) return pick(options[active]);
    close();
    input.form.requestSubmit();
  }

  function onKey(event) {
    if (event.isComposing) return;
    if (event.key === "Enter" && asking && picksFirst) isEnterWaiting = true;
    else if (event.key === "Enter" && active < 0) return close();
    else if (list.hidden) return;
    else if (event.key === "ArrowDown") activate((active + 1) % options.length);
    else if (event.key === "ArrowUp") activate((active <= 0 ? options.length : active) - 1);
    else if (event.key === "Escape") close();
    else if ((event.key === "Enter" || event.key === "Tab") && options[active]?.pick) pick(options[active]);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  input.addEventListener("input", ask);
  input.addEventListener("focus", ask);
  input.addEventListener("blur", close);
  input.addEventListener("keydown", onKey, { capture: true });
  list.addEventListener("mousedown", (event) => event.preventDefault());
  return list;
}

/** Enter submits the box's form, and Shift+Enter starts a line. */
export function submitOnEnter(event) {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  if (!event.repeat) event.target.form.requestSubmit();
}
