import { describe, expect, test } from 'vitest';
import { readEnvironmentFolder } from '../../src/environments/package/read-folder.ts';
import { serveFiles } from '../support/episodes/served.ts';
import { environmentFiles, type Files, folderOf, jsonl } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';

const SPLIT_FOLDERS = { files: { train: 'files/train', eval: 'files/eval' } };
const TASKS = {
  'train.jsonl': jsonl([{ id: 'a', prompt: 'Mend the first.', answer: 1, repo: 'first' }]),
  'eval.jsonl': jsonl([{ id: 'b', prompt: 'Repair another thing.', answer: 2, repo: 'second' }]),
  'files/train/first/notes.txt': 'one\ntwo\ntwo\n',
  'files/eval/second/notes.txt': 'held out\n',
};

function serveWorkspace(workspace: object, manifest: object = SPLIT_FOLDERS, files: Files = {}) {
  const workspaces = { provider: { kind: 'bubblewrap' }, default_image: 'host', cacheDir: folderOf() };
  return serveFiles(environmentFiles({ workspace, ...manifest }, { ...TASKS, ...files }), { workspaces });
}

async function play(workspace: object, reset: object = {}) {
  const served = await serveWorkspace({ files: 'repo', ...workspace });
  const wire = await served.connect();
  await wire.reset({ index: 0, ...reset });
  const call = async (name: string, given: object) => {
    const { result, error } = (await wire.call(name, given)).data.observation;
    return error ? `error: ${error.message}` : result.data;
  };
  return { ...served, wire, call };
}

describe.skipIf(await lacks('bubblewrap'))("a workspace's tools", () => {
  test('read, write and edit files, say what is wrong, and leave a diff in the record', async () => {
    const { call, wire, episodes } = await play({ limits: { output: 200 } });
    const edit = (old_text: string) => call('edit_file', { path: 'notes.txt', old_text, new_text: '$& 1' });
    expect(await call('read_file', { path: 'notes.txt', start_line: 2, end_line: 2 })).toBe('two\n');
    expect(await edit('two')).toMatch(/^error: .*more than once/);
    expect(await edit('three')).toMatch(/^error: .*does not have old_text/);
    expect(await edit('one')).toBe('Edited /workspace/notes.txt.');
    expect(await call('bash', { command: 'cd /tmp; seq 1000 >long; printf "\\0" >zero; false' })).toBe('[exit code 1]');
    expect(await call('read_file', { path: 'long' })).toMatch(
      /^1\n.*\n69\n\[The file has 1000 lines. Go on with start_line 70.\]$/s,
    );
    expect(await call('read_file', { path: 'zero' })).toMatch(/^error: .*not UTF-8 text/);
    expect(await call('read_file', { path: 'none' })).toBe('error: /tmp/none cannot be read. There is no such file.');
    expect(await call('write_file', { path: '/workspace/conftest.py', content: 'x\n' })).toMatch(/^Wrote/);
    expect(await call('bash', { command: "yes | head -1; sh -c 'kill -SEGV $$'" })).toMatch(
      /^y\n(Segm.*\n)?\[exit code 139, as after SIGSEGV\]$/,
    );
    expect(await call('bash', { command: 'a\0b' })).toMatch(/^error: .*NUL/);
    await wire.say('1');
    expect(episodes[0]).toMatchObject({
      reward: 1,
      workspace: { image: { name: 'host' }, undone: ['/workspace/conftest.py'] },
    });
    expect(episodes[0]?.workspace?.diff).toContain('@@ -1,3 +1,3 @@\n-one\n+$& 1\n two\n');
  });

  test('answer a hang before the client gives up, however many calls the turn has', async () => {
    const { wire, episodes, alerts } = await play({}, { reply_timeout_s: 6 });
    const hang = { name: 'bash', arguments: { command: 'sleep 600' } };
    const { messages } = (await wire.step({ type: 'turn', text: '', tool_calls: [hang, hang] })).data.observation;
    expect(messages[0].content).toMatch(/The command was stopped after 1\.\d s/);
    expect(messages[1].content).toContain('the turn has no time left');
    expect(alerts).toMatchObject([{ code: 'reply_timeout' }]);
    await wire.say('7');
    expect(episodes).toMatchObject([{ status: 'scored', reward: 0 }]);
  });

  test('end an episode that keeps on filling the disk, and it is scored', async () => {
    const { call, episodes } = await play({ limits: { disk: '20M' } });
    const fill = (name: number) =>
      call('bash', { command: `for i in 1 2 3; do head -c 15M /dev/zero >${name}.$i; done; sleep 60` });
    for (const name of [1, 2, 3]) expect(await fill(name)).toContain('because it used over 20 MiB of disk');
    expect(await fill(4)).toContain('the episode ends here');
    expect(episodes).toMatchObject([{ status: 'scored', reward: 0 }]);
  });

  test('give the policy no hold on the process that reports exit statuses', async () => {
    const { call } = await play({});
    const attach = 'import ctypes; print(ctypes.CDLL(None).ptrace(16, 1, 0, 0))';
    const command = `prlimit --pid 1 --cpu=0:0; head -c 1 /proc/1/mem /proc/1/task/1/mem; python3 -c '${attach}'`;
    expect(await call('bash', { command })).toMatch(/not permitted\n.*denied\n.*denied\n-1\n$/);
  });

  test('grade an edit among more changes than can be listed, and say that some were left out', async () => {
    const { call, wire, episodes } = await play({});
    const links =
      "import os; d = '/'.join(['d' * 200] * 9); os.makedirs(d); [os.link('notes.txt', f'{d}/{n}') for n in range(6000)]";
    await call('bash', { command: `echo three >>notes.txt; python3 -c "${links}"` });
    await wire.say('1');
    expect(episodes[0]?.workspace).toMatchObject({
      diff: expect.stringContaining('+three'),
      undone: [expect.stringContaining('too many')],
    });
  });

  test('cannot be replaced by a plugin', async () => {
    const files = { 'plugin/tools.mjs': 'export class Tools { bash() { return 1; } }' };
    await expect(serveWorkspace({}, { tools: 'plugin/tools.mjs:Tools' }, files)).rejects.toThrow('has a tool "bash"');
  });
});

test.for([
  [{ files: 'reop' }, SPLIT_FOLDERS, /task a: for "files", the folder files\/train\/reop is missing.*no column "reop"/],
  [{ files: 'repo' }, {}, /task a: "first" must be among its split's files/],
  [{ files: 'repo', test_files: 'repo' }, SPLIT_FOLDERS, /where the policy could read them/],
  [{ image: 'Dockerfile' }, {}, /a Dockerfile in a folder of its own/],
  [{ image: 'image/Dockerfile' }, {}, /there is no image\/Dockerfile/],
  [{ limits: { memory: 2048 } }, {}, /write a size with its unit/],
  [null, {}, /write \{\} to take every default/],
] as const)('the workspace %j is refused with the reason', async ([workspace, manifest, message]) => {
  await expect(serveWorkspace(workspace as object, manifest)).rejects.toThrow(message);
});

test("a split's runs get only its own repositories, and a folder that both splits share is searched for eval tasks", async () => {
  const own = await readEnvironmentFolder(
    folderOf(environmentFiles({ workspace: { files: 'repo' }, ...SPLIT_FOLDERS }, TASKS)),
  );
  expect(own.travelling).toEqual({ train: ['files/train/first/notes.txt'], eval: ['files/eval/second/notes.txt'] });
  const shared = await readEnvironmentFolder(
    folderOf(environmentFiles({ workspace: { files: 'code' } }, { 'code/a.py': '' })),
  );
  expect([shared.travelling.train, shared.contents.shownInTraining]).toEqual([['code/a.py'], ['code']]);
});
