// Reading a large run in bounded pieces, as the console does.
import * as z from 'zod';

const whole = z.coerce.number().int().nonnegative();

const seriesId = z.object({
  kind: z.enum(['metric', 'reward', 'component', 'group']),
  name: z
    .string()
    .describe(
      "A metric's key. Rewards are by `step`, by `episode`, and by step for `validation` episodes. A mix also has each as `step:<environment>`. " +
        'A component, or the reward in a group of tasks, is as `step:<environment>:<its name>`, with no environment unless the run is a mix',
    ),
});

const tally = z.object({
  from: z.number().describe('The first step'),
  to: z.number(),
  count: z.int().describe('Finite values, or scored episodes'),
  gaps: z.int().describe('Values that are NaN or infinite, or faulted episodes. They are in no mean'),
});

export const seriesListQuery = z.object({
  breakdowns: z.stringbool().default(false).describe('Also the series of components and of groups'),
});
export const seriesSummary = seriesId.extend(tally.shape);

export const seriesQuery = seriesId.extend({
  from: z.coerce.number().optional(),
  to: z.coerce.number().optional(),
  points: whole.min(1).max(2000).default(300).describe('The most buckets to answer with'),
});
export const bucket = tally.extend({
  mean: z.number().nullable(),
  min: z.number().nullable(),
  max: z.number().nullable(),
});

export const logWindowQuery = z.object({
  after: whole.optional().describe('Read on from this chunk'),
  before: whole.optional().describe('Read back from this chunk. With neither, it is the end of the log'),
});
export const logWindow = z.object({
  text: z.string(),
  line: z.int().describe('The number of the line that the text starts in, from 1'),
  first: z.int().describe('Pass it as `before`. It is 1 at the start of the log'),
  last: z.int().describe('Pass it as `after`'),
  more: z.boolean().describe('More is stored after it'),
});

export const logSearchQuery = z.object({
  text: z.string().min(1).max(500).describe('Case and colour are ignored'),
  after: whole.default(0),
});
export const logMatches = z.object({
  matches: z.array(z.object({ line: z.int(), chunk: z.int(), text: z.string() })),
  next: z.int().nullable().describe('Pass it as `after`, even with no match yet. Null once all is searched'),
  searched_to: z
    .int()
    .describe('Pass it as `after` to search what a live run prints later. Its last line may match again'),
});

export type SeriesId = z.output<typeof seriesId>;
export type SeriesListQuery = z.output<typeof seriesListQuery>;
export type SeriesSummary = z.output<typeof seriesSummary>;
export type SeriesQuery = z.output<typeof seriesQuery>;
export type Bucket = z.output<typeof bucket>;
export type LogWindowQuery = z.output<typeof logWindowQuery>;
export type LogWindow = z.output<typeof logWindow>;
export type LogSearchQuery = z.output<typeof logSearchQuery>;
export type LogMatches = z.output<typeof logMatches>;
