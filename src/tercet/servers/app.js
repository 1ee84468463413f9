// What both apps share. Strings become text nodes, so rows and tickets never become markup.
const $ = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function notice(text, isError = false) {
  Object.assign($("notice"), { textContent: text, className: isError ? "error" : "" });
}

const counted = (count, one, many = `${one}s`) => `${count.toLocaleString()} ${count === 1 ? one : many}`;

// Versions before 2025-06-18 carry the JSON only as text.
function dataOf(result) {
  const text = (result.content ?? []).map((block) => block.text ?? "").join("\n");
  if (result.isError) throw new Error(text || "The call failed.");
  try {
    return result.structuredContent ?? JSON.parse(text);
  } catch {
    throw new Error(text);
  }
}

function fail(error) {
  if ($("summary").textContent.endsWith("…")) $("summary").textContent = "No result";
  notice(error.message, true);
}

const displayModes = ["inline", "fullscreen"];
const onCancel = (reason) => fail(new Error(reason || "The call was cancelled."));
