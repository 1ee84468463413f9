// What the cards of the transcript share.

import { isSeveral } from "../catalog.js";
import { badge, button, h, slot } from "../dom.js";
import { visible } from "../format.js";
import { tell } from "../socket.js";

export const heading = (owner, verb, name, server) => [
  h("span.owner", null, owner),
  ` ${verb} `,
  h("code", null, visible(name)),
  " ",
  isSeveral() && server && badge(server, "server"),
];

/** A button that takes an entry out of what the model is sent, and then a mark that it is out. */
export function withdrawal(entry) {
  const title = "The model is no longer sent this";
  const { element, update } = slot("div.withdrawal", (withdrawn) =>
    withdrawn
      ? badge("taken back", "neutral", title)
      : button("Take back", () => tell("withdraw", { entry }), "quiet", { title }),
  );
  return { element, update: ({ withdrawn }) => update(withdrawn) };
}
