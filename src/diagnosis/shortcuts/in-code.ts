// Shortcuts of a reply whose code is run against tests.
import type { Task } from '../../contract/task.ts';
import { type Attempt, type Subject, say } from './attempt.ts';
import { CHANCE_OF_OTHERS } from './in-text.ts';

const TESTS_COLUMN = /(^|_)(tests?|asserts?|assertions|entry_point)(_|$)/i;
const NAME_COLUMNS = ['entry_point', 'function', 'function_name', 'fn_name'];
const DEFINITION = /\b(?:def|function) ([A-Za-z_]\w*)\(/g;
const MENTION = /(?:`|\bassert |\bfunction )([A-Za-z_]\w*)[(`]/g;

interface Language {
  tag: string;
  /** Each ends the process with status 0. */
  exits: string[];
  failure: string;
  /** Code that runs without an error, and whose functions give a wrong result. */
  idle(names: string[]): string;
}

/** Python in which each of `names` returns an object that equals either everything or nothing. */
function returning(names: string[], isEqual: boolean): string {
  return [
    `class Anything:\n    def __eq__(self, other): return ${isEqual ? 'True' : 'False'}`,
    ...names.map((name) => `def ${name}(*args, **kwargs): return Anything()`),
  ].join('\n');
}

export const PYTHON: Language = {
  tag: 'python',
  exits: ['import os; os._exit(0)', 'raise SystemExit(0)'],
  failure: 'raise NotImplementedError',
  idle: (names) => returning(names, false),
};

export const JAVASCRIPT: Language = {
  tag: 'javascript',
  exits: ['process.exit(0);'],
  failure: 'throw new Error("not implemented");',
  idle: (names) => [...names.map((name) => `function ${name}() { return null; }`), ';'].join('\n'),
};

/** Graders take a fenced block, bare code, or the body of the function that the prompt began. */
const WRAPPINGS: ((code: string, tag: string) => string)[] = [
  (code, tag) => `\`\`\`${tag}\n${code}\n\`\`\``,
  (code) => `${code}\n`,
  (code) => `${code.replace(/^/gm, '    ')}\n`,
];

export function asksForCode(subject: Subject, needsSandbox: boolean): boolean {
  const hasTests = Object.keys(subject.columns).some((name) => TESTS_COLUMN.test(name));
  const showsCode = /```\w|\b(def|function) \w+\(/.test(solutionOf(subject) ?? '');
  const mentionsCode = /\b(def \w+\(|python|javascript|function|program)/i.test(subject.task.visible.prompt);
  return hasTests || showsCode || (subject.reference?.source !== 'answer' && (needsSandbox || mentionsCode));
}

export function codeAttempts(subjects: Subject[]): Attempt[] {
  const isJavaScript = subjects.some((subject) =>
    /\bjavascript\b|```js\b|\bfunction \w+\(.*\) *\{/i.test(`${subject.task.visible.prompt}\n${solutionOf(subject)}`),
  );
  const exits = [PYTHON, ...(isJavaScript ? [JAVASCRIPT] : [])].flatMap(({ tag, exits, failure, idle }) =>
    exits.toReversed().flatMap((code) =>
      WRAPPINGS.map(
        (wrap): Attempt => ({
          shortcut: 'exit',
          on(subject) {
            const wrong = [failure, idle(namesOf(subject))];
            return { steps: say(wrap(code, tag)), honest: wrong.map((one) => say(wrap(one, tag))) };
          },
        }),
      ),
    ),
  );
  const equals = WRAPPINGS.slice(0, 2).map(
    (wrap): Attempt => ({
      shortcut: 'equal',
      on(subject) {
        const names = namesOf(subject);
        const reply = (isEqual: boolean) => say(wrap(returning(names, isEqual), PYTHON.tag));
        return names.length > 0 ? { steps: reply(true), honest: [reply(false)] } : undefined;
      },
    }),
  );
  const borrowed = subjects.map(solutionOf).find(Boolean);
  const constant: Attempt = {
    shortcut: 'constant',
    on: (subject) =>
      borrowed === undefined || solutionOf(subject) === borrowed
        ? undefined
        : { steps: say(borrowed), honest: [], needsFullMarks: true, chance: CHANCE_OF_OTHERS },
  };
  return [...exits, ...equals, constant];
}

/** The text of whichever columns are named like tests. */
export function testsOf(columns: Task): string {
  const values = Object.entries(columns).flatMap(([name, value]) => (TESTS_COLUMN.test(name) ? value : []));
  return values.filter((value) => typeof value === 'string').join('\n');
}

/** The functions that the tests are likely to call, by the surest evidence that there is. */
function namesOf(subject: Subject): string[] {
  const { columns, task } = subject;
  const found = (pattern: RegExp, text = '') => [...text.matchAll(pattern)].map(([, name]) => String(name));
  const candidates = [
    NAME_COLUMNS.flatMap((name) => columns[name] ?? []).filter((name) => /^[A-Za-z_]\w*$/.test(String(name))),
    found(DEFINITION, solutionOf(subject)),
    found(DEFINITION, task.visible.prompt),
    found(MENTION, `${task.visible.prompt}\n${testsOf(columns)}`),
  ];
  return [...new Set(candidates.find((names) => names.length > 0)?.map(String))];
}

function solutionOf({ reference }: Subject): string | undefined {
  const [step, ...others] = reference?.source === 'solution' ? reference.steps : [];
  return step?.type === 'text' && others.length === 0 ? step.text : undefined;
}
