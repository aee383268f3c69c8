import { stat } from 'node:fs/promises';
import { TrainplaneError } from '../../contract/errors.ts';
import { MAX_PRINTS_RATIO, PRINTS_RESERVE_BYTES } from '../../contract/limits.ts';
import type { DataFile } from '../formats/data-file.ts';
import { Mark } from './marks.ts';

const MARK_BYTES = 16;
/** No character is half written after these, so the next file's marks are read rightly. */
const STOPPING_PLACES: number[] = [Mark.file, Mark.row, Mark.value, Mark.restart];

/** Keeps a small file from filling the disk with its prints. */
export class PrintBudget {
  #reserve = PRINTS_RESERVE_BYTES;
  #left = 0;

  async startFile({ path, format, gzipped }: DataFile): Promise<void> {
    const isPacked = gzipped || ['parquet', 'arrow', 'zip', 'tar'].includes(format);
    this.#left = (await stat(path)).size * MAX_PRINTS_RATIO[isPacked ? 'packed' : 'plain'];
  }

  /** Counts a mark that has been written, and throws if the file must stop there. */
  spend(kind: number): void {
    if (this.#left >= 0) this.#left -= MARK_BYTES;
    else if (this.#reserve > 0) this.#reserve -= MARK_BYTES;
    else if (STOPPING_PLACES.includes(kind))
      throw new TrainplaneError('too_large', 'its fingerprints grew too large for its size, so the rest was left out');
  }
}
