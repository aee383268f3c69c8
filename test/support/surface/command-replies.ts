import type { Deployment } from '../deployment/deployment.ts';
import { shapeEntries } from './shapes.ts';
import type { Entry } from './surface.ts';

export const JSON_SECTION = 'json';

/** Job variables and methods' parameters have entries of their own. A spec is recorded once, for all commands. */
const COMMAND_RULES = { opaque: /( > (variables|parameters|spec|differs|settings)|--dry-run > follow_ups > \*)$/ };
/** These list the machine's folders and variables, and may be empty on another one. */
const SPEC_RULES = { opaque: / > runtime > (path|mounts|hidden|env)$/ };

interface Call {
  site?: Deployment;
  /** The whole command line, where the form and the arguments do not spell it. */
  words?: string | string[];
  code?: number;
}

/** Collects what commands print under --json, by form. A form is a command, with any flag that changes its shape. */
export class CommandReplies {
  readonly #site: Deployment;
  readonly #byForm = new Map<string, unknown[]>();
  readonly #specs: unknown[] = [];

  constructor(site: Deployment) {
    this.#site = site;
  }

  /** Runs `tp <form> <args> --json`, and keeps and returns its reply. */
  async see(form: string, args = '', { site = this.#site, words = `${form} ${args}`.trim(), code }: Call = {}) {
    const reply = await site.json(words, {}, code);
    this.keep(form, reply);
    return reply;
  }

  keep(form: string, reply: { spec?: unknown }): void {
    this.#byForm.set(form, [...(this.#byForm.get(form) ?? []), reply]);
    if (reply.spec) this.#specs.push(reply.spec);
  }

  entries(): Entry[] {
    return [
      ...[...this.#byForm].flatMap(([form, replies]) => [
        ...shapeEntries([JSON_SECTION, `tp ${form}`], replies, COMMAND_RULES),
      ]),
      ...shapeEntries([JSON_SECTION, "a run's spec"], this.#specs, SPEC_RULES),
    ];
  }
}
