import { parseJson, stringifyJson } from '../../contract/json.ts';
import { shapeProblem } from '../../contract/json-shape.ts';
import { isUsualPromptColumn } from '../columns/columns.ts';
import { readArrow } from '../formats/arrow.ts';
import type { DataFile } from '../formats/data-file.ts';
import { readJsonDocument, readJsonLines } from '../formats/json.ts';
import type { JsonPiece } from '../formats/json-splitter.ts';
import { readParquet } from '../formats/parquet.ts';
import { filledCells, readTable } from '../formats/table.ts';

/** A piece of a file that has rows. Only a `row` or a `member` is counted as one. */
export interface ContentPiece {
  kind: JsonPiece['kind'] | 'heading';
  line: number;
  value?: unknown;
  /** In a table, the names of the cells that the value lists. */
  header?: string[];
  /** It is not JSON, so its value is its text. */
  isBroken?: boolean;
  text(): string;
}

export async function* readContentPieces(file: DataFile): AsyncGenerator<ContentPiece> {
  if (file.format === 'table') return yield* tablePieces(file);
  if (file.format === 'parquet' || file.format === 'arrow') {
    let line = 0;
    for await (const value of (file.format === 'arrow' ? readArrow : readParquet)(file)) {
      yield { kind: 'row', line: ++line, value, text: () => stringifyJson(value) };
    }
    return;
  }
  const pieces = file.format === 'jsonl' ? readJsonLines(file) : readJsonDocument(file, isUsualPromptColumn);
  for await (const piece of pieces) yield { ...piece, ...valueIn(piece), text: () => piece.text };
}

function valueIn({ kind, text }: JsonPiece): Pick<ContentPiece, 'value' | 'isBroken'> {
  if (kind === 'open' || kind === 'close') return {};
  if (shapeProblem(text)) return { value: text, isBroken: true };
  try {
    return { value: parseJson({ row: text, member: `{${text}}`, list: `{${text}]}` }[kind]) };
  } catch {
    return { value: text, isBroken: true };
  }
}

async function* tablePieces(file: DataFile): AsyncGenerator<ContentPiece> {
  let header: string[] = [];
  for await (const { kind, cells, text, line } of readTable(file, isUsualPromptColumn)) {
    if (kind === 'header') header = cells;
    // A file may have no header at all, so what is taken for one is searched as well.
    const isRow = kind === 'row' && filledCells(cells) > 0;
    yield { kind: isRow ? 'row' : 'heading', line, value: cells, header, text: () => text };
  }
}
