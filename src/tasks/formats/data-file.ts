import { extname } from 'node:path';
import { CHUNK_BYTES, isGzipped } from '../../archives/inflate.ts';
import { isJsonObject, parseJson } from '../../contract/json.ts';
import { readBytes, readText, type Source } from './text.ts';

export type Format = 'jsonl' | 'json' | 'table' | 'parquet' | 'arrow' | 'text' | 'zip' | 'tar' | 'archive' | 'binary';

export interface DataFile extends Source {
  format: Format;
  /** Lower-case, and without ".gz". */
  extension: string;
  /** The text at its start. */
  head: string;
  /** Whether `head` is all of it. */
  isSmall: boolean;
}

const ARCHIVES = ['.zip', '.tar', '.tgz', '.bz2', '.xz', '.zst', '.7z', '.rar', '.whl'];
/** These are zip files too, but what is in them is tensors, or text that is cut up by markup. */
const NOT_READ_AS_ZIP = /^\.(pth?|bin|ckpt|npz|keras|xls[xm]|docx|pptx|od[stp]|epub)$/;
const ARROW_STREAMS = ['.arrow', '.arrows', '.ipc', '.feather', ''];
const TAR_MAGIC_AT = 257;

/** Tells a file's format from its first bytes, and from its name where they leave it open. */
export async function openDataFile(path: string, name: string, encoding?: string): Promise<DataFile> {
  const source = { path, name, encoding, gzipped: await isGzipped(path) };
  const extension = extname(name.toLowerCase().replace(/\.gz$/, ''));
  const container = await containerOf(source, extension);
  if (container) return { ...source, format: container, extension, head: '', isSmall: false };
  let head = '';
  for await (const text of readText(source, false)) {
    head += text;
    if (head.length >= CHUNK_BYTES) break;
  }
  return { ...source, format: formatOf(head, extension), extension, head, isSmall: head.length < CHUNK_BYTES };
}

async function containerOf(source: Source, extension: string): Promise<Format | undefined> {
  for await (const bytes of readBytes(source)) {
    const start = bytes.toString('latin1', 0, 512);
    if (start.startsWith('PK\x03\x04')) return NOT_READ_AS_ZIP.test(extension) ? 'binary' : 'zip';
    if (start.startsWith('ARROW1\0') || (start.startsWith('\xff'.repeat(4)) && ARROW_STREAMS.includes(extension)))
      return 'arrow';
    const isTar = start.startsWith('ustar', TAR_MAGIC_AT) || ['.tar', '.tgz'].includes(extension);
    return isTar && start.includes('\0') ? 'tar' : undefined;
  }
  return undefined;
}

function formatOf(head: string, extension: string): Format {
  if (head.startsWith('PAR1') && head.includes('\0')) return 'parquet';
  if (ARCHIVES.includes(extension)) return 'archive';
  if (head.slice(0, 8192).includes('\0') || head.startsWith('%PDF-')) return 'binary';

  if (extension === '.ipynb') return 'json';
  const [firstLine = '', nextLine = ''] = head.trimStart().split(/\n\s*/, 2);
  const isNamedLines = ['.jsonl', '.ndjson'].includes(extension);
  if (isRow(firstLine) && (nextLine.startsWith('{') || extension !== '.json')) return 'jsonl';
  if (isNamedLines) return /^\[|^\{\s*$|^\{.*,\s*$/.test(firstLine) ? 'json' : 'jsonl';
  if (extension === '.json') return 'json';
  return ['.csv', '.tsv'].includes(extension) ? 'table' : 'text';
}

function isRow(line: string): boolean {
  try {
    return line.startsWith('{') && isJsonObject(parseJson(line));
  } catch {
    return false;
  }
}
