/** A path with the parameters that have a value. A list repeats its name. */
export function address(path, parameters = {}) {
  const given = Object.entries(parameters)
    .flatMap(([name, values]) => [values].flat().map((value) => [name, value]))
    .filter(([, value]) => value != null && value !== "");
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export const get = (path, parameters) => ask(address(path, parameters));

export const post = (path, body) =>
  ask(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });

const ask = async (path, options) => (await respond(path, options)).json();

/** The API's response, or an error with its message. */
export async function respond(path, options) {
  const response = await fetch(`/api${path}`, options).catch(() => {
    throw new Error("The server does not answer. Is eventlens serve still running?");
  });
  if (response.ok) return response;
  if (response.status === 401) location.reload(); // The server then asks for the token.
  const { detail } = await response.json().catch(() => ({}));
  const message = typeof detail === "string" ? detail : `The server answered ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

/** A `get` whose answer is dropped when a newer call has been made: it then never settles. */
export function newestOnly() {
  let calls = 0;
  return (path, parameters) => {
    const call = ++calls;
    return new Promise((resolve, reject) => {
      const answer = get(path, parameters);
      const settle = () => call === calls && answer.then(resolve, reject);
      answer.then(settle, settle);
    });
  };
}

let pendingOverview;

/** Callers that ask at the same moment share one request. */
export const overview = () =>
  (pendingOverview ??= get("/overview").finally(() => (pendingOverview = undefined)));
