// Requests to the server. Every path is relative, so the page works under a proxy's sub-path.

import { authorization, currentToken, tokenAccepted, tokenRefused } from "./token.js";

const USUAL_SECONDS = 5;
const NO_CONNECTION = "There is no connection to the server. Try again when it is back.";

/** Its message is fit to show. `status` is 0 if the server was not reached. */
export class RequestError extends Error {
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }
}

/** The answer's headers and whole content. `body` is sent as JSON. */
export async function request(path, options = {}) {
  const { query, body, method = body ? "POST" : "GET", signal, seconds = USUAL_SECONDS } = options;
  const token = currentToken();
  let response, content;
  try {
    response = await fetch(query ? `${path}?${new URLSearchParams(query)}` : path, {
      method,
      body: body && JSON.stringify(body),
      headers: { ...authorization(token), ...(body && { "Content-Type": "application/json" }) },
      signal: AbortSignal.any([AbortSignal.timeout(1000 * seconds), ...(signal ? [signal] : [])]),
    });
    content = await response.blob();
  } catch {
    signal?.throwIfAborted();
    throw new RequestError(NO_CONNECTION);
  }
  signal?.throwIfAborted();
  if (response.ok) {
    tokenAccepted(token);
    return { content, headers: response.headers };
  }
  if (response.status === 401) tokenRefused(token);
  // A proxy answers for a server that is down, with a page of its own.
  const isFromProxy = response.status >= 502 && !content.type.startsWith("text/plain");
  if (isFromProxy) throw new RequestError(NO_CONNECTION);
  throw new RequestError(await content.text(), response.status);
}

export async function requestJson(path, options) {
  return JSON.parse(await (await request(path, options)).content.text());
}

export async function requestPicture(path, options) {
  const { content, headers } = await request(path, options);
  const picture = await createImageBitmap(content);
  options?.signal?.throwIfAborted();
  return { picture, headers };
}

export const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

/** Does `work` over and over while somebody is looking, and rides out failed requests. */
export async function repeat(signal, pause, work) {
  while (!signal.aborted) {
    try {
      if (document.hidden) await sleep(0.2);
      else await work();
      if (pause) await sleep(pause);
    } catch (error) {
      if (!(error instanceof RequestError || signal.aborted)) reportError(error);
      await sleep(Math.max(pause, 0.5));
    }
  }
}
