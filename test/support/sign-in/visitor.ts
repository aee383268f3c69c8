import { refusalIn } from '../../../src/client/call-failures.ts';
import { addressOf, type JsonCall } from '../../../src/client/calls.ts';
import { jsonApi } from '../../../src/client/json-api.ts';
import type { Departure } from '../../../src/contract/api/sign-in.ts';
import { CALLBACK_PAGE } from '../../../src/contract/console-path.ts';

/** Makes the requests that a browser with the console would, and keeps their cookies. It is much quicker than one. */
export class Visitor {
  readonly cookies = new Map<string, string>();
  readonly api = jsonApi({ json: (method, path, call) => this.#json(method, path, call) });
  readonly #origin: string;
  /** Where its calls go, as a load balancer would choose. */
  server: string;

  constructor(origin: string) {
    this.#origin = origin;
    this.server = origin;
  }

  async signIn(subject: string, departure: Departure = {}) {
    return this.api.finishSignIn(await this.answerFor(subject, departure));
  }

  /** Logs in at the provider, and gives the query that it sends the browser back with. */
  async answerFor(subject: string, departure: Departure = {}): Promise<string> {
    let url = new URL((await this.api.beginSignIn(departure)).url);
    while (url.pathname !== CALLBACK_PAGE) {
      const form = url.pathname.startsWith('/interaction/') && {
        method: 'POST',
        body: new URLSearchParams({ subject }),
      };
      const reply = await this.#fetch(url, form || {});
      const next = reply.headers.get('location');
      if (!next) throw new Error(`The provider answered ${reply.status}: ${await reply.text()}`);
      url = new URL(next, url);
    }
    return url.search;
  }

  async #json<Reply>(method: string, path: string, { query, body }: JsonCall = {}): Promise<Reply> {
    const headers = { origin: this.#origin, 'sec-fetch-site': 'same-origin', 'content-type': 'application/json' };
    const reply = await this.#fetch(addressOf(this.server, path, query), {
      method,
      headers,
      body: JSON.stringify(body),
    });
    const text = await reply.text();
    if (!reply.ok) throw refusalIn(text, this.server, reply.status);
    return JSON.parse(text);
  }

  async #fetch(url: URL, init: RequestInit): Promise<Response> {
    const cookie = [...this.cookies].map((pair) => pair.join('=')).join('; ');
    const reply = await fetch(url, { ...init, redirect: 'manual', headers: { ...init.headers, cookie } });
    for (const line of reply.headers.getSetCookie()) {
      const [, name = '', value] = /^([^=]+)=([^;]*)/.exec(line) ?? [];
      if (value) this.cookies.set(name, value);
      else this.cookies.delete(name);
    }
    return reply;
  }
}
