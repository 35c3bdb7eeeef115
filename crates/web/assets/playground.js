// The playground. All that a server sends is put on the page as text, never as markup.

/** @typedef {Record<string, any>} Json */
/** @typedef {{ node: HTMLElement, read: () => any }} Control */

const HIDDEN = /[\u00ad\u061c\u200b-\u200f\u2028-\u202e\u2060-\u206f\ufeff\u{e0000}-\u{e007f}]/gu;
const DEEPEST_FORM = 3;

/** @type {Json} The address and the revision of the server whose tools are shown. */
let connection = {};
let lastId = 0;

/** @param {string} id */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const address = /** @type {HTMLInputElement} */ (part("url"));

/** Spells out invisible characters. @param {unknown} text */
const visible = (text) => String(text).replace(HIDDEN, (it) => `\\u{${it.codePointAt(0)?.toString(16)}}`);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Json} properties
 * @param {(Node | string)[]} children
 */
function make(tag, properties = {}, ...children) {
  const node = document.createElement(tag);
  node.append(...children.map((child) => (child instanceof Node ? child : visible(child))));
  return Object.assign(node, properties);
}

/** @param {unknown} value */
const block = (value) =>
  make("pre", { className: "wrap", tabIndex: 0 }, typeof value === "string" ? value : JSON.stringify(value, null, 2));

/** @param {Json} wish @returns {Promise<Json>} */
async function send(wish) {
  const rows = [...document.querySelectorAll(".header")].map((row) => [...row.querySelectorAll("input")]);
  const typed = rows
    .filter(([, value]) => value.value)
    .map(([name, value]) => [name.value.trim() || "Authorization", value.value.trim()]);
  const body = JSON.stringify({ ...wish, headers: Object.fromEntries(typed) });
  try {
    const reply = await fetch("/playground/request", {
      method: "POST",
      headers: { "content-type": "application/json" },
      body,
    });
    const answer = await reply.json();
    return reply.ok ? answer : { outcome: "failed", reason: answer.detail };
  } catch {
    return { outcome: "failed", reason: "this site could not be reached" };
  }
}

/** Follows a local reference, and drops the null of an optional value. @param {any} schema @param {Json} root @returns {Json} */
function resolved(schema, root) {
  const choices = Array.isArray(schema?.anyOf)
    ? schema.anyOf.filter((/** @type {any} */ it) => it?.type !== "null")
    : [];
  const own = { ...(choices.length === 1 ? choices[0] : {}), ...schema };
  const steps = String(own.$ref).startsWith("#/") ? String(own.$ref).split("/").slice(1) : [];
  const whole = { ...(steps.length ? steps.reduce((inner, step) => inner?.[step], root) : {}), ...own };
  const types = [whole.type].flat().filter((type) => type !== "null");
  return { ...whole, type: types.length === 1 ? types[0] : undefined };
}

/** The input for one value. It reads as undefined while it is empty. @param {Json} schema @returns {Control} */
function input(schema) {
  const options = Array.isArray(schema.enum) ? schema.enum : schema.type === "boolean" && [true, false];
  if (options) {
    const node = make(
      "select",
      {},
      make("option", { value: "" }),
      ...options.map((it, at) => make("option", { value: at }, String(it))),
    );
    node.selectedIndex = options.indexOf(schema.default) + 1;
    return { node, read: () => options[node.selectedIndex - 1] };
  }
  const placeholder = schema.default === undefined ? "" : JSON.stringify(schema.default);
  if (schema.type === "number" || schema.type === "integer") {
    const node = make("input", { type: "number", step: schema.type === "integer" ? 1 : "any", placeholder });
    return { node, read: () => (node.value === "" ? undefined : node.valueAsNumber) };
  }
  if (schema.type === "string") {
    const node = make("textarea", { rows: 1, placeholder });
    return { node, read: () => node.value || undefined };
  }
  const node = make("textarea", {
    rows: 3,
    placeholder: placeholder || (schema.type === "array" ? 'JSON, such as ["a", "b"]' : "JSON"),
  });
  const read = () => (node.value.trim() ? JSON.parse(node.value) : undefined);
  node.addEventListener("input", () => {
    try {
      read();
      node.setCustomValidity("");
    } catch {
      node.setCustomValidity("This must be JSON.");
    }
  });
  return { node, read };
}

/** The inputs for an object's properties. @param {any} written @param {Json} root @returns {Control} */
function fields(written, root, depth = 0, isNeeded = true) {
  const schema = resolved(written, root);
  const members = Object.entries(schema.properties ?? {}).map(([name, property]) => {
    const own = resolved(property, root);
    const required = isNeeded && Array.isArray(schema.required) && schema.required.includes(name);
    if (own.properties && depth < DEEPEST_FORM) {
      const inner = fields(own, root, depth + 1, required);
      return { name, read: inner.read, node: make("fieldset", {}, make("legend", {}, name), inner.node) };
    }
    const { node, read } = input(own);
    Object.assign(node, { id: `field-${++lastId}`, required });
    const label = make("label", { htmlFor: node.id }, name, required ? "" : " (optional)");
    return {
      name,
      read,
      node: make("div", { className: "argument" }, label, node, make("small", {}, own.description ?? "")),
    };
  });
  const read = () => {
    const given = members.map((it) => [it.name, it.read()]).filter(([, value]) => value !== undefined);
    return given.length || isNeeded ? Object.fromEntries(given) : undefined;
  };
  return { node: make("div", {}, ...members.map((it) => it.node)), read };
}

/** A form that cannot be sent twice at once. @param {string} action @param {Node[]} children @param {() => Promise<void>} submit */
function form(action, children, submit) {
  const button = make("button", {}, action);
  const node = make("form", {}, ...children, button);
  node.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (button.ariaDisabled === "true") return;
    button.ariaDisabled = "true";
    await submit().finally(() => (button.ariaDisabled = "false"));
  });
  return node;
}

/** @param {Json} call @returns {Promise<boolean>} */
function isConfirmed(call) {
  const dialog = /** @type {HTMLDialogElement} */ (part("confirm"));
  part("confirm-arguments").textContent = visible(JSON.stringify(call.arguments, null, 2));
  part("confirm-tool").textContent = visible(`${call.tool} at ${call.url}`);
  dialog.returnValue = "no";
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true }),
  );
}

/** @param {any} item */
function content(item) {
  const source = `data:${item?.mimeType};base64,${item?.data}`;
  if (item?.type === "image" && /^image\/(png|jpeg|gif|webp)$/.test(item.mimeType)) {
    return make("img", { src: source, alt: "An image that the tool returned" });
  }
  if (item?.type === "audio" && /^audio\/[\w.+-]+$/.test(item.mimeType))
    return make("audio", { src: source, controls: true });
  return block(item?.type === "text" ? String(item.text) : item);
}

/** The server's questions, whose answers go on with the call. @param {Json} call @param {Json} answer */
function questions(call, answer) {
  const asked = Object.entries(answer.result.inputRequests ?? {}).map(([key, request]) => {
    const schema = request?.params?.requestedSchema ?? {};
    return { key, message: request?.params?.message ?? "", ...fields(schema, schema) };
  });
  return form(
    "Answer",
    asked.flatMap((it) => [make("p", {}, it.message), it.node]),
    () => {
      const input_responses = Object.fromEntries(asked.map((it) => [it.key, { action: "accept", content: it.read() }]));
      return callTool({
        ...call,
        input_responses,
        request_state: answer.result.requestState,
        confirmation: answer.confirmation,
      });
    },
  );
}

/** @param {Json} call @returns {Promise<void>} */
async function callTool(call) {
  const show = (/** @type {string} */ heading, /** @type {Node[]} */ ...nodes) =>
    part("answer").replaceChildren(make("h3", {}, heading), ...nodes);
  show("Calling…");
  const answer = await send(call);
  switch (answer.outcome) {
    case "confirm":
      return (await isConfirmed(call))
        ? callTool({ ...call, confirmation: answer.confirmation })
        : show("It was not called");
    case "input_required":
      return show("The server asks", questions(call, answer));
    case "refused":
      return show("The server refused the call", block(answer.error));
    case "called": {
      const { isError, content: items, structuredContent } = answer.result;
      const structured =
        structuredContent === undefined ? [] : [make("p", { className: "quiet" }, "As data"), block(structuredContent)];
      return show(
        isError ? "The tool reports an error" : "Result",
        ...[items ?? []].flat().map(content),
        ...structured,
      );
    }
    default:
      return show(
        "No result",
        make("p", { className: "notice" }, `${answer.reason}. The call was not repeated, and may have run.`),
      );
  }
}

/** @param {Json} tool @param {HTMLElement} button */
function choose(tool, button) {
  for (const other of part("tools").children) other.ariaCurrent = String(other === button);
  const { node, read } = fields(tool.inputSchema, tool.inputSchema);
  const promise =
    tool.annotations?.readOnlyHint === true
      ? "Its server marks it as read-only."
      : "It is not marked as read-only, so you will be asked to confirm.";
  part("answer").replaceChildren();
  part("tool").replaceChildren(
    make("h2", {}, tool.title ?? tool.annotations?.title ?? tool.name),
    make("p", { className: "lines" }, tool.description ?? ""),
    form("Call", [node, make("p", { className: "quiet" }, promise)], () =>
      callTool({ ...connection, tool: tool.name, arguments: read() }),
    ),
  );
}

address.value = new URLSearchParams(location.search).get("url") ?? "";
// The typed headers must never go to an address other than the one that is shown.
address.addEventListener("input", () => (part("bench").hidden = true));
part("connect").addEventListener("submit", async (event) => {
  event.preventDefault();
  const url = address.value;
  part("bench").hidden = true;
  part("state").textContent = "Connecting…";
  const answer = await send({ url });
  if (url !== address.value) return;
  if (answer.outcome !== "listed") {
    part("state").textContent = visible(`Not connected: ${answer.reason}`);
    return;
  }
  connection = { url, revision: answer.revision };
  const count = `${answer.tools.length} tool${answer.tools.length === 1 ? "" : "s"}`;
  part("state").textContent = visible(
    `${[`Connected in revision ${answer.revision}, with ${count}`, ...answer.gaps].join("; ")}.`,
  );
  const buttons = answer.tools.map((/** @type {Json} */ tool) => {
    const button = make("button", { className: "quiet" }, tool.name);
    button.addEventListener("click", () => choose(tool, button));
    return button;
  });
  part("tools").replaceChildren(...buttons);
  part("bench").hidden = buttons.length === 0;
  buttons[0]?.click();
});
