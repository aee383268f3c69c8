import type { JsonObject } from '../../contract/json.ts';

export interface Row {
  /** In a table, the line of the header that its columns are named by. */
  headerLine?: number;
  /** `file:line`, for messages. */
  place: string;
  /** The line that it starts on. In Parquet, its number. */
  line: number;
  columns: JsonObject;
}

/** Receives a warning about something that is odd, but is no reason to refuse the file. */
export type Note = (oddity: string, place: string) => void;
