import { execFile, execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { withDescendants } from '../../src/isolation/members.ts';
import { isAlive, signalProcess } from '../../src/isolation/process-table.ts';
import { probeSandbox } from '../../src/sandbox/index.ts';
import { folderOf } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';
import { virtualEnvironment } from '../support/machine/python.ts';
import {
  base64,
  imageWithNode,
  localProvider,
  loopbackServer,
  openOwnedSandbox,
  openSandbox,
  PYTHON_MANNERS,
  pythonOnlyImage,
  TOKEN,
} from '../support/sandbox/sandbox-support.ts';

const cannotRun = await lacks('bubblewrap', "the system's python3");
const noCompiler = await lacks('g++');
const noClient = await lacks('python3');
const below = (root = process.pid) => withDescendants(({ parent }) => parent === root);
const ATTEMPT = `
import ctypes, errno, os, socket
def attempt(action):
    try: action(); print("allowed")
    except OSError as error: print(errno.errorcode[error.errno])
`;

describe.skipIf(cannotRun)('the protocol', () => {
  test.skipIf(noClient)("Sandbox Fusion's own client works", async () => {
    const env = await virtualEnvironment('sandbox-fusion==0.3.4');
    const { fusionUrl } = await openSandbox();
    const args = [
      join(import.meta.dirname, '../fixtures/jobs', 'sandbox-client.py'),
      fusionUrl.replace('/run_code', ''),
    ];
    expect(JSON.parse((await promisify(execFile)('python', args, { env })).stdout)).toEqual({
      copied: ['Success', 'hello there'],
      late: ['Failed', 'TimeLimitExceeded'],
      failed: ['Failed', 3],
    });
  });

  test('a request needs the token and a valid body', async () => {
    const { endpoint, post } = await openSandbox();
    const ping = (token: string) => fetch(`${endpoint}/v1/ping`, { headers: { authorization: `Bearer ${token}` } });
    expect(await (await ping(TOKEN)).json()).toBe('pong');
    expect((await ping('wrong')).status).toBe(401);
    expect((await fetch(`${endpoint}/t/wrong/run_code`, { method: 'POST', body: '{}' })).status).toBe(401);
    expect((await post({ code: '', language: 'cobol' })).status).toBe(422);
    expect((await post({ code: '', memory_limit_MB: null })).status).toBe(422);
    expect((await post({ code: ' '.repeat(65 * 2 ** 20) })).status).toBe(413);
  });

  test('an answer has every key, and survives invalid UTF-8', async () => {
    const { run } = await openSandbox();
    expect(await run('read -r line; printf "$line \\xff end"', { language: 'bash', stdin: 'é\n' })).toEqual({
      status: 'Success',
      message: '',
      compile_result: null,
      run_result: {
        status: 'Finished',
        execution_time: expect.any(Number),
        return_code: 0,
        stdout: 'é \ufffd end',
        stderr: '',
      },
      executor_pod_name: null,
      files: {},
    });
  });

  test('Node runs in little memory', async () => {
    const { output } = await openSandbox(await localProvider(imageWithNode()));
    const code = 'console.log(require("fs").readFileSync(0, "utf8") * 2)';
    expect(await output(code, { language: 'nodejs', stdin: '21', memory_limit_MB: 256 })).toBe('42\n');
  });

  test.skipIf(noCompiler)("C++ is compiled, and a compile error is the code's failure", async () => {
    const { run, output, faults } = await openSandbox();
    const code = '#include <cstdio>\nint main() { int n; scanf("%d", &n); printf("%d", n * 2); }';
    expect(await output(code, { language: 'cpp', stdin: '21' })).toBe('42');
    const failure = { status: 'Failed', run_result: null };
    expect(await run('oops', { language: 'cpp' })).toMatchObject({ ...failure, compile_result: { return_code: 1 } });
    const late = await run(code, { language: 'cpp', compile_timeout: 0 });
    expect(late).toMatchObject({ ...failure, compile_result: { status: 'TimeLimitExceeded' } });
    expect(faults).toEqual([]);
  });

  test('only plain files of the run are fetched, even after a failure', async () => {
    const { run } = await openSandbox();
    const code = `cp a/b/in out; chmod 0 out; ln -s /etc/passwd link; ln -s /etc folder; mkfifo pipe
      truncate -s 1T huge; exit 1`;
    const fetch_files = ['./out', 'link', 'folder/passwd', 'pipe', 'a', 'none', 'huge', 'skipped'];
    const answer = await run(code, { language: 'bash', files: { 'a/b/in': base64('x'), skipped: null }, fetch_files });
    expect([answer.status, answer.files]).toEqual(['Failed', { './out': base64('x') }]);
    expect(answer.message).toMatch(/Not fetched.*huge/);
  });

  test('a request that cannot be carried out is a counted SandboxError', async () => {
    const { run, output, faults } = await openSandbox();
    const requests = [
      { files: { '../x': '' } },
      { files: { x: 'not base64!' } },
      { files: { x: '', 'x/y': '' } },
      { fetch_files: ['/etc/passwd'] },
      { language: 'rust' },
    ];
    for (const request of requests) expect((await run('', request)).status).toBe('SandboxError');
    expect(faults).toHaveLength(requests.length);
    expect(await output('print(1)')).toBe('1\n');
  });
});

describe.skipIf(cannotRun)('Python', () => {
  test('behaves as a fresh interpreter does', async () => {
    const { run } = await openSandbox();
    const signals: Record<string, number> = { SIGINT: -2, SIGTERM: -15 };
    for (const code of PYTHON_MANNERS) {
      const cwd = folderOf({ '_program.py': code, in: 'one\ntwo' });
      const command = 'exec /usr/bin/python3 _program.py < in > >(cat) 2> >(cat >&2)';
      const fresh = spawnSync('/bin/bash', ['-c', command], { cwd, env: { LANG: 'C.UTF-8' }, stdio: ['ignore'] });
      expect.soft((await run(code, { stdin: 'one\ntwo' })).run_result, code).toMatchObject({
        return_code: fresh.status ?? signals[fresh.signal ?? ''],
        stdout: String(fresh.stdout),
        stderr: String(fresh.stderr).replaceAll(cwd, '/tmp/run'),
      });
    }
  });

  test("imports the run's files, even one named like a preloaded module, and reseeds random", async () => {
    const { output } = await openSandbox();
    for (const name of ['helper', 'statistics']) {
      expect(await output(`import ${name}`, { files: { [`${name}.py`]: base64('print("mine")') } })).toBe('mine\n');
    }
    const draw = () => output('import random; print(random.random())');
    expect(await draw()).not.toBe(await draw());
  });
});

const STARTERS: [string, { uid: number; gid: number } | undefined][] = [['this user', undefined]];
if (!(await lacks('root'))) STARTERS.push(['an ordinary user', { uid: 54_321, gid: 54_321 }]);

describe.skipIf(cannotRun).each(STARTERS)('started by %s', (_name, user) => {
  test('runaway code ends with the right status while other runs go on', async () => {
    const { run, output } = await openOwnedSandbox(user);
    const beside = async (code: string, more: object = {}) => {
      const [{ status, run_result }, other] = await Promise.all([run(code, more), output('print("fine")')]);
      expect(other).toBe('fine\n');
      return { outer: status, ...run_result };
    };
    const loop = await beside('print("so far", flush=True)\nwhile True: pass', { run_timeout: 4 });
    expect(loop).toMatchObject({ outer: 'Failed', status: 'TimeLimitExceeded', return_code: null, stdout: 'so far\n' });

    const small = { memory_limit_MB: 100 };
    const hog = await beside('held = [b"x" * 2**20 for _ in range(500)]', small);
    expect(hog).toMatchObject({ outer: 'Failed', return_code: 1, stderr: expect.stringContaining('MemoryError') });
    const hogs = await beside(
      'import os, time\nos.fork(); os.fork()\nheld = b"x" * 50 * 2**20\ntime.sleep(600)',
      small,
    );
    expect(hogs).toMatchObject({ outer: 'Failed', return_code: -9, stderr: expect.stringContaining('over 100 MB') });
    const sharing = await beside(
      'import os, time\nheld = b"x" * 50 * 2**20\nos.fork(); os.fork()\ntime.sleep(0.3)',
      small,
    );
    expect(sharing.outer).toBe('Success');

    const forks = await beside(`import os, time
try:
    for n in range(300):
        if os.fork() == 0: time.sleep(600); os._exit(0)
finally: print(n)`);
    expect(forks).toMatchObject({
      outer: 'Failed',
      stdout: '127\n',
      stderr: expect.stringContaining('BlockingIOError'),
    });

    const flood = await beside('for _ in range(100): print("x" * 999_999)');
    expect(flood.outer).toBe('Success');
    expect(flood.stdout?.slice(4 * 2 ** 20)).toBe('\n[sandbox: output cut after 4194304 of 100000000 bytes]\n');

    const disk = await beside('with open("big", "wb") as f:\n  for _ in range(300): f.write(bytes(2**20))');
    expect(disk).toMatchObject({ outer: 'Failed', stderr: expect.stringContaining('No space left') });
  });

  test('code has no network, host files, secrets or privileges', async () => {
    const { output, url, cwd } = await openOwnedSandbox(user);
    const code = `${ATTEMPT}
attempt(lambda: socket.create_connection(("127.0.0.1", ${new URL(url).port})))
for path in [${JSON.stringify(cwd)}, "/etc/shadow", "/home", "/.proc", "/proc/1/mem", "/proc/1/environ"]: attempt(lambda: open(path))
for path in ["/x", "/usr/x", "/dev/x", "/.sandbox/x"]: attempt(lambda: open(path, "w"))
attempt(lambda: os.memfd_create("unlimited"))
print(ctypes.CDLL(None).unshare(0x10000000), os.getuid(), "hunter2" in str(os.environ))
print(sorted(os.listdir("/proc/self/fd")), [name for name in os.listdir("/proc") if name.isdigit()])
print(*[line.split()[1] for line in open("/proc/self/status") if line.startswith(("CapPrm", "NoNewPrivs"))])`;
    expect((await output(code)).trim().split('\n')).toEqual([
      ...['ENETUNREACH', ...Array(4).fill('ENOENT'), 'EACCES', 'EACCES', ...Array(4).fill('EROFS'), 'ENOSYS'],
      ...['-1 1000 False', "['0', '1', '2', '3'] ['1', '2']", '0000000000000000 1'],
    ]);
  });

  test('only bubblewrap is root on the host, and every process dies with the owner', async () => {
    const { owner, run } = await openOwnedSandbox(user);
    const cutShort = run('setsid sleep 600 & sleep 600', { language: 'bash', run_timeout: 600 }).catch(() => {});
    const listing = () =>
      spawnSync('ps', ['-o', 'uid=,comm=', '-p', `${below(owner.pid).map(({ pid }) => pid)}`]).stdout;
    await expect.poll(() => String(listing()).match(/sleep/g)?.length).toBe(2);
    expect(String(listing())).not.toMatch(/^ *0 (?!bwrap)/m);
    const processes = below(owner.pid);
    owner.kill('SIGKILL');
    await cutShort;
    await expect.poll(() => processes.filter(isAlive)).toEqual([]);
  });
});

describe.skipIf(cannotRun)('isolation between runs', () => {
  test('nothing is left for the next run, on disk or in memory', async () => {
    const { output } = await openSandbox();
    const search = `
import os, re
found = 0
with open("/proc/self/mem", "rb", 0) as memory:
    for start, end in re.findall(r"(\\w+)-(\\w+) rw", open("/proc/self/maps").read()):
        try: memory.seek(int(start, 16)); found += len(re.findall(rb"hidden-\\d{4}-test", memory.read(int(end, 16) - int(start, 16))))
        except OSError: pass
print(found > 0, os.listdir("/tmp"), os.listdir("/dev/shm"), sum(name.isdigit() for name in os.listdir("/proc")))`;
    const litter = 'import os; secret = input().encode(); os.system("touch /tmp/a /dev/shm/b; sleep 600 &")';
    expect(await output(litter + search, { stdin: 'hidden-1234-test' })).toMatch(/^True \[.*'a'.*\] \['b'\] 3\n$/);
    expect(await output(search)).toBe("False ['run'] [] 2\n");
  });

  test("code cannot forge its result, or make its failure the sandbox's", async () => {
    const { run, faults } = await openSandbox();
    const tricks = [
      'for fd in range(1, 64):\n  try: os.write(fd, b\'0\\n{"error": "forged"}\\n\')\n  except OSError: pass',
      'for number in range(1, 32): os.kill(1, number)',
      'os.kill(os.getppid(), 9)',
      'import resource; resource.prlimit(1, resource.RLIMIT_AS, (0, 0))',
      'os.system("cd /; rm -r /tmp/run; ln -s /etc /tmp/run; chmod 0 /tmp /dev/shm")',
      'import ctypes; ctypes.CDLL(None).clone(ctypes.CDLL(None).pause, ctypes.byref(ctypes.create_string_buffer(8192), 8192), 0x8000, 0)',
      'os.closerange(0, 64)',
    ];
    for (const trick of tricks) {
      const answer = await run(`import os\n${trick}\nos._exit(7)`, { fetch_files: ['passwd'] });
      expect([answer.status, answer.files], trick).toEqual(['Failed', {}]);
    }
    expect((await run('')).status).toBe('Success');
    expect(faults).toEqual([]);
  });

  test('a fork server that dies is a fault, and is replaced', async () => {
    const { run, output, faults } = await openSandbox();
    const others = below().map(({ pid }) => pid);
    const ours = () => below().filter(({ pid }) => !others.includes(pid));
    await run('');
    const idle = ours();
    const answer = run('import time; time.sleep(600)');
    await expect.poll(() => ours().length).toBeGreaterThan(idle.length);
    for (const supervisor of idle.slice(-2, -1)) signalProcess(supervisor, 'SIGKILL');
    expect((await answer).status).toBe('SandboxError');
    expect(faults).toEqual([expect.stringContaining('fork server ended')]);
    expect(await output('print(1)')).toBe('1\n');
  });

  test('requests queue with their clocks stopped, and overload is a counted 504', async () => {
    const { run, post, faults } = await openSandbox();
    // The last nap cannot end within 4 s of its request, which is more than its timeout.
    const nap = () => run('import time; time.sleep(0.5)', { run_timeout: 3.9 });
    const naps = await Promise.all(Array.from({ length: 8 }, nap));
    expect(naps.map(({ status }) => status)).toEqual(Array(8).fill('Success'));
    const long = { code: 'import time; time.sleep(9)', compile_timeout: 0, run_timeout: 20 };
    const statuses = (await Promise.all([post(long), post(long)])).map(({ status }) => status);
    expect(statuses.sort()).toEqual([200, 504]);
    expect(faults).toEqual([expect.stringContaining('overloaded')]);
  });
});

describe.skipIf(cannotRun)('images', () => {
  test('a folder or a tar is all that code sees, and a missing toolchain is a fault', async () => {
    const folder = pythonOnlyImage();
    const tar = join(folderOf(), 'image.tar.gz');
    execFileSync('tar', ['-C', folder, '-I', 'gzip -1', '-cf', tar, '.']);
    for (const image of [folder, tar]) {
      const provider = await localProvider(image);
      expect(await probeSandbox(provider)).toBeUndefined();
      const { run, output, faults } = await openSandbox(provider);
      const code = 'import os; print(open("/etc/image-name").read(), os.path.exists("/usr/bin/env"))';
      expect(await output(code)).toBe('tiny False\n');
      expect((await run('true', { language: 'bash' })).status).toBe('SandboxError');
      expect(faults).toEqual([expect.stringContaining('has no bash')]);
      expect(readdirSync(provider.cacheDir)).toHaveLength(image === tar ? 1 : 0);
    }
  });

  test('a tar writes nothing through its links', async () => {
    const [outside, first, second] = [folderOf(), folderOf(), folderOf()];
    symlinkSync(outside, join(first, 'door'));
    mkdirSync(join(second, 'door'));
    symlinkSync('/', join(second, 'door', 'planted'));
    const tar = join(folderOf(), 'image.tar');
    execFileSync('tar', ['-cf', tar, '-C', first, 'door', '-C', second, 'door/planted']);
    expect(await probeSandbox(await localProvider(tar))).toMatch(/cannot be unpacked/);
    expect(readdirSync(outside)).toEqual([]);
  });

  test('hidden folders are covered in the host image', async () => {
    const code = 'import os; print(bool(os.listdir("/usr/share")), os.access("/usr/share", os.W_OK))';
    expect(await (await openSandbox()).output(code)).toBe('True False\n');
    expect(await (await openSandbox(await localProvider('host', ['/usr/share']))).output(code)).toBe('False False\n');
  });

  test('the probe says what is wrong', async () => {
    expect(await probeSandbox(await localProvider(join(folderOf(), 'none')))).toMatch(/does not exist/);
    const empty = folderOf();
    execFileSync('chmod', ['755', empty]);
    expect(await probeSandbox(await localProvider(empty))).toMatch(/python3/);
    const provider = await localProvider();
    expect(
      await probeSandbox({ ...provider, confinement: { ...provider.confinement, bwrap: join(empty, 'bwrap') } }),
    ).toMatch(/ENOENT/);
  });
});

test("an external server's results pass through, and its failures are counted", async () => {
  const result = { status: 'Success', run_result: { status: 'Finished', return_code: 0, stdout: 'far', stderr: '' } };
  const replies: Record<string, [number, unknown]> = {
    good: [200, result],
    broken: [200, { status: 'SandboxError', message: 'no room' }],
    garbage: [200, { status: 'Success' }],
    crash: [500, ''],
    busy: [429, ''],
  };
  const seen = new Set<string>();
  const origin = await loopbackServer(async (request, response) => {
    seen.add(`${request.url} ${request.headers.authorization}`);
    if (request.method === 'GET') return response.end(request.url === '/secret/v1/ping' ? '"pong"' : '"what?"');
    const [status, body] = replies[((await json(request)) as { code: string }).code] ?? [];
    return status ? response.writeHead(status).end(JSON.stringify(body)) : response.destroy();
  });
  const provider = { kind: 'fusion', url: `${origin}/secret/` } as const;
  const { run, post, faults } = await openSandbox(provider);
  expect(await run('good', { language: 'rust' })).toMatchObject(result);
  for (const code of ['broken', 'garbage', 'crash', 'hang up']) expect((await run(code)).status).toBe('SandboxError');
  expect((await post({ code: 'busy' })).status).toBe(504);
  expect(faults).toHaveLength(5);
  expect(faults.join()).not.toContain('secret');
  expect([...seen]).toEqual(['/secret/run_code undefined']);
  expect(await probeSandbox(provider)).toBeUndefined();
  expect(await probeSandbox({ kind: 'fusion', url: origin })).toMatch(/pong/);
});
