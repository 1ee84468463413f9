// The form above the message box, for the arguments of a prompt or a template.

import { completer } from "../catalog.js";
import { button, fill, h, prose } from "../dom.js";
import { schemaOf } from "../parts/arguments.js";
import { Refusal, schemaForm } from "../parts/form.js";

export function argumentsForm(onClose) {
  const element = h("div.asking");

  /** The form stays until `use(values)` has worked, since only the server knows what it takes. */
  function open(entry, submit, use) {
    const schema = schemaOf(entry);
    const close = () => card.isConnected && (card.remove(), onClose());
    async function onSubmit(values) {
      await use(values).catch(({ message }) => {
        card.hidden = false;
        throw new Refusal(message, blamed(Object.keys(schema.properties), message));
      });
      close();
    }
    const buttons = button("Cancel", close, "quiet");
    const form = schemaForm(schema, { submit, buttons, complete: completer(entry), onSubmit });
    const [family, title] = entry.kind === "prompts" ? ["prompts", `/${entry.id}`] : ["resources", entry.id];
    const onkeydown = ({ key }) => key === "Escape" && close();
    const card = h(
      `div.card.stack.${family}`,
      { role: "group", "aria-label": title, onkeydown, hidden: form.isEmpty },
      h("p.what", null, h("code", null, title), " ", h("span.muted", null, prose(entry.item.description))),
      form.element,
    );
    fill(element, card);
    if (form.isEmpty) form.element.requestSubmit();
    else card.querySelector("textarea").focus();
  }

  return { element, open };
}

/** The argument that an error names first, or else the only one. */
function blamed(names, message) {
  const words = [...message.matchAll(/[`'"]([\w.-]+)[`'"]/g)].map(([, quoted]) => quoted);
  words.push(...message.split(/[^\w-]+/));
  return words.find((word) => names.includes(word)) ?? (names.length === 1 ? names[0] : undefined);
}
