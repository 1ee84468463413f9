const ACTIONS = [
  {
    name: "Assign",
    tool: "assign_ticket",
    argument: "agent_email",
    hint: "Agent's e-mail address",
    suggestions: "agents",
    done: (ticket) => `assigned ticket ${ticket.id} to ${ticket.assignee}`,
  },
  {
    name: "Close",
    tool: "close_ticket",
    argument: "resolution_note",
    hint: "How was it solved?",
    done: (ticket) => `closed ticket ${ticket.id}`,
  },
];

let host, matches, queue;
let [showsQueue, opensOnQueue] = [false, false];
const changes = [];

function onInput({ query, status, agent_email }) {
  opensOnQueue = status === "open" && !query && !agent_email;
}

function onResult(result, connected) {
  host = connected;
  try {
    matches = dataOf(result);
    show(false); // The host may ask the user before it loads the queue.
    if (opensOnQueue) show(true);
  } catch (error) {
    fail(error);
  }
}

async function show(wantsQueue) {
  notice("");
  showsQueue = wantsQueue;
  try {
    if (wantsQueue) queue = dataOf(await host.callTool("load_queue"));
  } catch (error) {
    showsQueue &&= Boolean(queue);
    notice(error.message, true);
  }
  const { tickets } = showsQueue ? queue : matches;
  $("views").hidden = false;
  $("refresh").hidden = !showsQueue;
  $("show-matches").ariaPressed = !showsQueue;
  $("show-queue").ariaPressed = showsQueue;
  $("tickets").replaceChildren(...tickets.map(row));
  summarize();
}

function summarize() {
  const { tickets, total, left_out, more } = showsQueue ? queue : matches;
  $("summary").textContent = showsQueue
    ? `${counted(total, "open ticket")}${left_out ? `, ${left_out.toLocaleString()} not shown` : ""}`
    : `${counted(tickets.length, "match", "matches")}${more ? ", and more" : ""}`;
  const agents = new Set(tickets.map((ticket) => ticket.assignee).filter(Boolean));
  $("agents").replaceChildren(...[...agents].map((agent) => new Option(agent)));
}

function row(ticket) {
  const fact = (text, className = "") => element("span", { className }, text);
  const facts = element(
    "div",
    { className: "facts" },
    fact(`#${ticket.id}`),
    ticket.status === "open" ? fact(ticket.priority, ticket.priority) : fact("closed"),
    fact(ticket.assignee ?? "unassigned"),
    fact(new Date(ticket.created_at).toLocaleDateString(host.context.locale, { dateStyle: "medium" })),
  );
  const title = element("div", { className: "title", dir: "auto" }, ticket.title);
  const about = element("div", { className: "about" }, title, facts);
  const item = element("li", { id: `ticket-${ticket.id}`, className: ticket.status, tabIndex: -1 }, about);
  if (ticket.status === "open") {
    const button = (action) => element("button", { onclick: () => ask(action, ticket, item) }, action.name);
    item.append(element("div", { className: "actions" }, ...ACTIONS.map(button)));
  }
  return item;
}

// No form: a host's sandbox need not allow one to be submitted.
function ask(action, ticket, item) {
  const buttons = item.querySelector(".actions");
  const input = element("input", { placeholder: action.hint, ariaLabel: action.hint });
  if (action.suggestions) input.setAttribute("list", action.suggestions);
  const problem = element("p", { role: "alert" });
  const fields = element(
    "fieldset",
    {},
    input,
    element("button", { className: "primary", onclick: send }, `${action.name} #${ticket.id}`),
    element("button", { onclick: cancel }, "Cancel"),
    problem,
  );
  input.onkeydown = ({ key, isComposing }) => {
    if (key === "Enter" && !isComposing) send();
    if (key === "Escape") cancel();
  };
  buttons.hidden = true;
  item.append(fields);
  input.focus();

  function cancel() {
    fields.remove();
    buttons.hidden = false;
    item.focus();
  }

  async function send() {
    if (fields.disabled) return;
    if (!input.value.trim()) return input.focus();
    fields.disabled = true;
    try {
      const result = await host.callTool(action.tool, { ticket_id: ticket.id, [action.argument]: input.value });
      changed(dataOf(result), action);
    } catch (error) {
      problem.textContent = error.message.replace(`${action.argument}: `, "");
      if (!fields.isConnected) notice(error.message, true);
      fields.disabled = false;
      input.focus();
    }
  }
}

// Only that row is drawn again, so that what the user has typed in another stays.
function changed(ticket, action) {
  const wasOpen = queue?.tickets.some((each) => each.id === ticket.id && each.status === "open");
  if (wasOpen && ticket.status !== "open") queue.total -= 1;
  for (const list of [matches, queue].filter(Boolean)) {
    list.tickets = list.tickets.map((each) => (each.id === ticket.id ? ticket : each));
  }
  $(`ticket-${ticket.id}`)?.replaceWith(row(ticket));
  if (document.activeElement === document.body) $(`ticket-${ticket.id}`)?.focus();
  summarize();
  changes.push(action.done(ticket));
  // A host that takes no context loses only this note.
  host.updateModelContext(`In the help desk's page, the user ${changes.join("; ")}.`).catch(() => {});
}

$("show-matches").onclick = () => show(false);
$("show-queue").onclick = $("refresh").onclick = () => show(true);
tercet.connect({ onInput, onResult, onCancel, displayModes });
