// Only types that SQLite and PostgreSQL agree on: times are ISO text, structures are JSON text, flags are 0 or 1.
export type Time = string;
export type Json = string;
export type Flag = 0 | 1;
