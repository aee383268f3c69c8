// A preload that moves the clock of a Node process, and of the Node processes that it starts, by CLOCK_SHIFT_MS.
// libfaketime cannot do this job. Node reads files' times with a system call that it does not intercept, so the server
// would take every new file for an old one.
const childProcess = require('node:child_process');
const fs = require('node:fs');
const { syncBuiltinESMExports } = require('node:module');

const { TZ } = process.env;
const SHIFT_MS = Number(process.env.CLOCK_SHIFT_MS ?? 0);

shiftDate();
shiftFileTimes();
passToChildren();
syncBuiltinESMExports();

function shiftDate() {
  const trueNow = Date.now;
  Date.now = () => trueNow() + SHIFT_MS;
  globalThis.Date = new Proxy(Date, {
    construct: (target, args, subclass) => Reflect.construct(target, args.length > 0 ? args : [Date.now()], subclass),
  });
}

/** The disk keeps true times, so a process with another shift, or with none, can use the same files. */
function shiftFileTimes() {
  const shifted = (stats) => {
    if (typeof stats?.mtimeMs !== 'number') return stats;
    const mtimeMs = stats.mtimeMs + SHIFT_MS;
    return Object.assign(stats, { mtimeMs, mtime: new Date(Math.round(mtimeMs)) });
  };
  for (const name of ['stat', 'lstat']) {
    wrap(fs, `${name}Sync`, (call, args) => shifted(call(...args)));
    wrap(fs.promises, name, (call, args) => call(...args).then(shifted));
    wrap(fs, name, (call, args) => call(...args.slice(0, -1), (error, stats) => args.at(-1)(error, shifted(stats))));
  }

  const trueTime = (time) => new Date((time instanceof Date ? time.getTime() : time * 1000) - SHIFT_MS);
  const setTimes = (call, [path, atime, mtime, ...rest]) => call(path, atime, trueTime(mtime), ...rest);
  wrap(fs, 'utimes', setTimes);
  wrap(fs, 'utimesSync', setTimes);
  wrap(fs.promises, 'utimes', setTimes);
}

/** Runners and episode servers are started with an environment of their own, which would lose the shift and the zone. */
function passToChildren() {
  wrap(childProcess, 'spawn', (call, args) => {
    const [program, words, options] = args;
    if (program !== process.execPath || !options?.env) return call(...args);
    const { NODE_OPTIONS: given = '', CLOCK_SHIFT_MS = String(SHIFT_MS) } = options.env;
    const NODE_OPTIONS = given.includes(__filename) ? given : `${given} --require "${__filename}"`;
    return call(program, words, { ...options, env: { TZ, ...options.env, NODE_OPTIONS, CLOCK_SHIFT_MS } });
  });
}

function wrap(owner, name, replacement) {
  owner[name] = new Proxy(owner[name], { apply: (call, _this, args) => replacement(call, args) });
}
