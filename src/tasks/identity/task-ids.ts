import { hash } from 'node:crypto';
import { TrainplaneError } from '../../contract/errors.ts';
import { KeyTable } from './key-table.ts';

/** The ids of one file. It keeps numbers only, as there may be millions. */
export class TaskIds {
  readonly #file: string;
  readonly #ids = new KeyTable();
  readonly #identities: number[] = [];
  readonly #lines: number[] = [];
  readonly #copies: number[] = [];

  constructor(file: string) {
    this.#file = file;
  }

  /** The id itself, or `id#2` and so on for further copies of its task. Another task with that id is refused. */
  claim(id: string, identity: string, line: number): string {
    const index = this.#ids.addHex(hash('sha256', id));
    const shortIdentity = Number.parseInt(identity.slice(-13), 16);
    if (index === this.#lines.length) {
      this.#identities.push(shortIdentity);
      this.#lines.push(line);
      this.#copies.push(1);
      return id;
    }
    if (this.#identities[index] !== shortIdentity) {
      throw new TrainplaneError(
        'invalid_input',
        `${this.#file}:${line}: the id "${id}" already names another task, at ${this.#file}:${this.#lines[index]}. ` +
          'Give each its own id, or remove the ids to have them derived.',
      );
    }
    this.#copies[index] = (this.#copies[index] ?? 0) + 1;
    return this.claim(`${id}#${this.#copies[index]}`, identity, line);
  }
}
