import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { harborManifest, harborTask } from '../../../../test/support/drivers/harbor.ts';
import { type Files, folderOf } from '../../../../test/support/files.ts';
import { importSource } from '../../../cli/environments/import-source.ts';
import { groupValueIn } from '../../../tasks/groups/group-of.ts';
import { readEnvironmentFolder } from '../../package/read-folder.ts';
import { writeTaskFiles } from '../../package/task-files.ts';
import { servingOf } from '../catalog/lookup.ts';

async function pushFolder(dir: string) {
  const [folder, bundleDir] = [await readEnvironmentFolder(dir), folderOf()];
  const summary = await writeTaskFiles(folder, bundleDir);
  const rows = (split: string) =>
    readFileSync(join(bundleDir, `${split}.jsonl`), 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  return { ...folder, ...summary, rows };
}

const push = (...parts: Files[]) => pushFolder(folderOf(Object.assign({}, ...parts)));
const pushOne = (files: Files, source?: object, manifest?: object) =>
  push(harborManifest(source, manifest), harborTask('train/a', 1, files));
const DOCKERFILE = { 'environment/Dockerfile': 'FROM ubuntu:24.04\n' };

test("a task's row has its instruction without canaries, and what its task.toml asks for", async () => {
  const { rows, images, warnings } = await pushOne({
    ...DOCKERFILE,
    'instruction.md': '\uFEFF<!-- CANARY 1 -->\r\n# canary 2\r\n\r\n# Title\r\n<!-- canary 3 -->\r\n',
    'tests/test.sh': '# --ctrf /old.json\npytest --ctrf /logs/verifier/ctrf.json\necho 1 >/logs/verifier/reward.txt',
    'task.toml': `[metadata]\nanything = 1\n[agent]\ntimeout_sec = 90.0\nuser = "root"
      [verifier]\ntimeout_sec = 45\nenv = {MODE = "strict"}
      [environment]\nmemory = "1.5G"\nstorage_mb = 100\ngpus = 0\nmcp_servers = []\nbuild_timeout_sec = 70\nenv = {A = "b"}`,
  });
  expect(rows('train')).toMatchObject([
    {
      id: 'a',
      prompt: '# Title\n<!-- canary 3 -->\n',
      harbor: {
        build: { timeout_s: 70 },
        env: { A: 'b' },
        limits: { memory_bytes: 1.5 * 2 ** 30, disk_bytes: 100 * 2 ** 20, command_s: 90 },
        verifier: { timeout_s: 45, env: { MODE: 'strict' }, reports: ['/logs/verifier/ctrf.json'], reads_json: false },
      },
    },
  ]);
  expect(images?.train).toMatchObject({ names: ['ubuntu:24.04'], isBuilt: true });
  expect(warnings).toEqual([]);
});

test('docker_image wins over the Dockerfile, unless the manifest asks for builds', async () => {
  const files = { ...DOCKERFILE, 'task.toml': '[environment]\ndocker_image = "ghcr.io/a/b:1"' };
  expect((await pushOne(files)).images?.train).toMatchObject({ names: ['ghcr.io/a/b:1'], isBuilt: false });
  expect((await pushOne(files, { build: true })).images?.train).toMatchObject({ names: ['ubuntu:24.04'] });
});

const toml = (text: string) => ({ 'task.toml': text });
const REFUSED: [Files, string][] = [
  [{ 'environment/docker-compose.yaml': 'services: {}' }, 'it needs Docker Compose'],
  [toml('[environment]\nos = "Windows"\ngpus = 1'), 'it needs windows, and workspaces run Linux; it needs a GPU'],
  [toml('[environment.tpu]\ntype = "v4"'), 'it needs a TPU'],
  [toml('[[environment.mcp_servers]]\nname = "a"'), 'it needs MCP servers'],
  [toml('[environment]\nskills_dir = "/skills"'), 'it has a skills_dir'],
  [toml('[environment.healthcheck]\ncommand = "true"'), 'it has a healthcheck'],
  [toml('[[steps]]\nname = "a"'), 'it has several steps'],
  [toml('[agent]\nnetwork_mode = "allowlist"'), 'it has an allowlist'],
  [toml('[verifier]\nuser = "agent"'), 'it runs as another user'],
  [toml('[verifier]\nenvironment_mode = "separate"'), 'its verifier needs an environment of its own'],
  [toml('[[verifier.collect]]\ncommand = "true"'), 'its verifier has collect commands'],
  [toml(`[verifier.env]\nKEY = "\${API_KEY}"`), 'it needs API_KEY from the machine'],
  [toml('[environment]\nnew_key = 1'), 'its task.toml has environment.new_key, which Trainplane does not know'],
  [toml('schema_version = "2.0"'), 'its task.toml has a bad schema_version'],
  [toml('[environment]\ndocker_image = "/etc"'), 'its docker_image, "/etc", is not the name of an image'],
  [toml('\n[environment'), 'its task.toml cannot be read at line 2'],
  [{ 'instruction.md': '# canary\n' }, 'its instruction.md is empty'],
  [{ 'tests/test.sh': 'true\r\n' }, "its tests/test.sh has Windows's line ends"],
  [{ 'environment/Dockerfile': 'FROM a\nENTRYPOINT ["/start"]' }, 'its Dockerfile has an ENTRYPOINT'],
  [{ 'environment/Dockerfile': 'FROM $BASE' }, 'its Dockerfile has, on line 1, a FROM'],
  [{ 'environment/repo/.git/HEAD': '' }, "its environment/repo/.git is git's own data, which a push does not keep"],
];

test('every task that cannot run is refused at once, and the line that the refusal gives lets the rest through', async () => {
  const tasks = [
    harborTask('train/good', 1),
    ...REFUSED.map(([files], index) => harborTask(`train/t${index}`, 2, files)),
  ];
  const message = String(await push(harborManifest(), ...tasks).catch(String));
  for (const [index, [, reason]] of REFUSED.entries()) expect(message).toContain(`  train/t${index}: ${reason}`);
  const exclude = JSON.parse(/exclude: (.*)/.exec(message)?.[1] ?? '');
  const { splits, travelling, files } = await push(harborManifest({ exclude }), ...tasks);
  expect(splits).toEqual({ train: 1 });
  expect(travelling.train.filter((path) => !path.startsWith('train/good/'))).toEqual([]);
  expect(files.map(({ path }) => path).filter((path) => path.startsWith('train/t0/'))).toEqual(['train/t0/task.toml']);
});

test.for([
  ['ln -s Dockerfile link', 'environment/link is a link'],
  ['mkdir data', 'environment/data is an empty folder'],
] as const)('a task whose image would change in the push is refused: %s', async ([command, message]) => {
  const dir = folderOf({ ...harborManifest(), ...harborTask('train/a', 1, DOCKERFILE) });
  execFileSync('sh', ['-c', command], { cwd: join(dir, 'train/a/environment') });
  await expect(pushFolder(dir)).rejects.toThrow(message);
});

test.for([
  [{ exclude: ['alpah'] }, {}, 'there is no task "alpah". Did you mean "alpha"?'],
  [{ exclude: ['alpha'] }, {}, '"train" has no task that is not excluded'],
  [{ train: 'train/alpha' }, {}, '"train/alpha" is one task'],
  [{ train: undefined }, {}, 'give it "train", "eval" or both'],
  [{ eval: 'train' }, {}, 'belongs to the eval split but overlaps'],
  [{ reward: 'sum' }, {}, 'write "mean", or a weight'],
  [{}, { workspace: { files: 'train' } }, 'a Harbor task brings its own files'],
] as const)('the source %j with %j is refused', async ([source, manifest, message]) => {
  await expect(push(harborManifest(source, manifest), harborTask('train/alpha', 1))).rejects.toThrow(message);
});

test('what is not honoured is named in a warning, once for all tasks', async () => {
  const files = {
    'environment/Dockerfile': 'FROM a\nUSER app',
    'tests/test.sh': 'uvx pytest',
    ...toml(`artifacts = ["/a"]\n[environment]\ncpus = 2\nallow_internet = true\nenv = {A = "\${A:-1}"}`),
  };
  const tasks = [harborTask('train/a', 1, files), harborTask('train/b', 2, files)];
  const { warnings } = await push(harborManifest(), ...tasks);
  expect(warnings.map((line) => /^train\/a and 1 more: (\S+ \S+ \S+)/.exec(line)?.[1])).toEqual([
    "the Dockerfile's USER",
    'task.toml asks for',
    'tests/test.sh downloads what',
    'A is not',
    'cpus is not',
    'artifacts are not',
  ]);
  expect((await push(harborManifest({}, { workspace: { network: true } }), ...tasks)).warnings).toHaveLength(4);
});

test.for([
  [true, '', 'always'],
  [false, '[environment]\nnetwork_mode = "public"', 'none'],
  [true, '[environment]\nallow_internet = false', 'none'],
  [true, '[agent]\nnetwork_mode = "no-network"', 'grading'],
] as const)('with the network %s, the task %j gets %s', async ([network, config, expected]) => {
  const { rows } = await pushOne(toml(config), {}, { workspace: { network } });
  expect(rows('train')[0].harbor.network).toBe(expected);
});

test('tasks with one instruction are one task, unless their files are said to identify them', async () => {
  const tasks = (note: string) => [
    harborTask('train/a', 1),
    harborTask('eval/b', 1, note ? { 'environment/note': note } : {}),
  ];
  await expect(push(harborManifest({ eval: 'eval' }), ...tasks('x'))).rejects.toThrow(
    /^eval\/b is the same task as train\/a.*identify_by: files/,
  );
  const byFiles = harborManifest({ eval: 'eval', identify_by: 'files' });
  expect((await push(byFiles, ...tasks('x'))).splits).toEqual({ train: 1, eval: 1 });
  await expect(push(byFiles, ...tasks(''))).rejects.toMatchObject({ code: 'split_overlap' });
});

test('an import holds its tasks out unless they are split, and excludes those that cannot run', async () => {
  const imported = async (files: Files, path = '.') => {
    const dir = join(folderOf(), 'new');
    const { text } = await importSource('harbor', join(folderOf(files), path), dir);
    return { text, ...(await pushFolder(dir)) };
  };
  const gpu = toml('[environment]\ngpus = 1');
  const flat = await imported({ ...harborTask('a', 1), ...harborTask('b', 2, gpu) });
  expect(flat.splits).toEqual({ eval: 1 });
  expect(flat.text).toContain('tasks/eval/b is excluded: it needs a GPU.');
  expect((await imported(harborTask('a', 1), 'a')).rows('eval')).toMatchObject([{ id: 'a' }]);
  expect((await imported({ ...harborTask('train/a', 1), ...harborTask('eval/b', 2) })).splits).toEqual({
    train: 1,
    eval: 1,
  });
  await expect(imported({ 'README.md': '' })).rejects.toThrow('has no task.toml, nor folders that have one');
  await expect(imported(harborTask('b', 2, gpu))).rejects.toThrow(/No task of .* can run here/);
});

test('tasks are grouped by a key of their metadata, which a row has only then', async () => {
  const files = { ...DOCKERFILE, 'task.toml': '[metadata]\ncategory = "games"' };
  const { manifest, rows, warnings } = await pushOne(files, { group_by: 'category' });
  const { group_by = '' } = servingOf(manifest, 'train', 'sums');
  expect([groupValueIn(JSON.stringify(rows('train')[0]), group_by), warnings]).toEqual(['games', []]);
  expect((await pushOne(files)).rows('train')[0]).not.toHaveProperty('metadata');
  await expect(pushOne(files, { group_by: 'categry' })).rejects.toThrow('Did you mean "metadata.category"?');
});
