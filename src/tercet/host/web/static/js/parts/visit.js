// An address that a server wants the user to open.

import { h, text } from "../dom.js";
import { visible } from "../format.js";

/** The whole address, and a link to it if it is one of the web. */
export function visit(address, onOpen, refusals) {
  const url = URL.parse(text(address));
  const isWeb = url?.protocol === "https:" || url?.protocol === "http:";
  const link = { href: url?.href, target: "_blank", rel: "noopener noreferrer", onclick: onOpen };
  return [
    h("pre", null, visible(url?.href ?? text(address))),
    !isWeb && h("p.problem", null, "This is no web address, so it cannot be opened."),
    h("div.actions", null, isWeb && h("a.button.primary", link, `Open ${url.host}`), refusals),
  ];
}
