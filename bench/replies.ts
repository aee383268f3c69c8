// Long replies made of text that someone else wrote. No passage is used twice, since a repeat would compress to nothing.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const PROMPT_CHARACTERS = 300;

export interface Exchange {
  prompt: string;
  reply: string;
}

/**
 * As many as the text gives, each with a prompt of its own. `REPLIES_FILE` may name a JSON Lines file whose rows have a
 * `reply`, a `solution` or an `answer`. Otherwise the text is that of the installed packages' READMEs.
 */
export function realExchanges(replyCharacters: number): Exchange[] {
  const file = process.env.REPLIES_FILE;
  const characters = [...new Set(file ? repliesIn(file) : readmeParagraphs())].join('\n\n');
  const length = PROMPT_CHARACTERS + replyCharacters;
  return Array.from({ length: Math.floor(characters.length / length) }, (_, index) => {
    const [start, middle] = [index * length, index * length + PROMPT_CHARACTERS];
    // A cut may fall between the halves of a character.
    const part = (from: number, to: number) => characters.slice(from, to).replace(/\p{Surrogate}/gu, ' ');
    return { prompt: part(start, middle), reply: part(middle, start + length) };
  });
}

export function bytesOf(exchanges: Exchange[]): number {
  return exchanges.reduce((sum, { prompt, reply }) => sum + Buffer.byteLength(prompt + reply), 0);
}

function repliesIn(file: string): string[] {
  return readFileSync(file, 'utf8')
    .trim()
    .split('\n')
    .map((line, index) => {
      const { reply, solution, answer } = JSON.parse(line);
      const text = reply ?? solution ?? answer;
      if (typeof text === 'string') return text;
      throw new Error(`Line ${index + 1} of ${file} has no text under "reply", "solution" or "answer".`);
    });
}

function readmeParagraphs(): string[] {
  return readdirSync('node_modules')
    .map((name) => join('node_modules', name, 'README.md'))
    .filter(existsSync)
    .flatMap((file) => readFileSync(file, 'utf8').split(/\n\s*\n/));
}
