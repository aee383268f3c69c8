// What the manifest's `workspace` and a task's columns make of that task's workspace.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import { TrainplaneError } from '../../../contract/errors.ts';
import { MANIFEST_FILE, pathInFolder } from '../../../contract/manifest.ts';
import type { Task } from '../../../contract/task.ts';
import type { TaskImages, WorkspaceDeclaration } from '../../../contract/workspace.ts';
import { basesOf } from '../../../workspaces/images/bases.ts';
import type { ImageSource } from '../../../workspaces/provider.ts';
import { importsFromCurrentFolder } from '../../../workspaces/python-shadows.ts';
import { IMAGE_RULE, isDockerfile, isImage, limitsOf, networkOf } from '../../workspaces/declaration.ts';
import type { WorkspaceSetup } from '../../workspaces/load.ts';

const WORKDIR = '/workspace';

/** The usual places of a repository's tests, of the settings that choose among them, and of its installed tools. */
const TESTS_AND_TOOLS = [
  ...['tests/', 'test/', '__tests__/', 'test_*.py', '*_test.py', 'test.py', 'tests.py', '*_test.go'],
  ...['test', 'spec'].flatMap((word) => ['[jt]s', '[jt]sx', '[cm][jt]s'].map((ending) => `*.${word}.${ending}`)),
  ...['pyproject.toml', 'setup.cfg', '.venv/', 'venv/', 'node_modules/', '*.egg-info/entry_points.txt', '*.dist-info/'],
];
/** What decides which tests run, if the task's command goes through that program. */
const RUNNERS: [RegExp, string[]][] = [
  [/\bmake\b/, ['Makefile', 'makefile', 'GNUmakefile']],
  [
    /\b(npm|npx|pnpm|yarn|jest|vitest|mocha)\b/,
    ['package.json', '.npmrc', '.yarnrc*', 'jest.config.*', 'vite*.config.*', '.mocharc*'],
  ],
  [/\bcargo\b/, ['Cargo.toml', '.cargo/']],
];
/** A name such as run_tests.sh or check.py, and not one such as check_prime.py, which may be the solution. */
const GRADING_SCRIPT = /(?<![\w.-])((run|unit|all)[_-]?)*(tests?|checks?|grader?|verify)\.(sh|py|[cm]?js|ts|rb|pl)\b/g;
/** make does nothing for a target that is a file already. */
const MAKE_TARGETS = /(?<=\bmake( +[\w.=-]+){0,8} +)\w[\w-]*(?![\w.=-])/g;

/** Where a split's folders are. */
export interface Layout {
  declared: WorkspaceDeclaration;
  /** The environment's own folder. */
  root: string;
  /** The split's folder below it, if the manifest gives its splits any. */
  files: string | undefined;
  hasSplitFolders: boolean;
}

export function setupOf(layout: Layout, task: Task): WorkspaceSetup & { testFiles?: string } {
  const { declared } = layout;
  const command = [task.tests ?? task.test ?? task.test_list ?? []].flat().join('\n');
  const runners = RUNNERS.flatMap(([program, files]) => (program.test(command) ? files : []));
  const files = folderOf(layout, task, 'files');
  const testFiles = folderOf(layout, task, 'test_files');
  if (files && testFiles && `${testFiles}/`.startsWith(`${files}/`))
    throw refusal(task, 'its test_files are among its files, where the policy could read them. Keep the two apart.');
  return {
    image: { source: sourceOf(layout, task), workdir: WORKDIR, files, setup: declared.setup },
    limits: limitsOf(declared),
    network: networkOf(declared),
    protect: [
      ...TESTS_AND_TOOLS,
      ...runners,
      ...[GRADING_SCRIPT, MAKE_TARGETS].flatMap((names) => command.match(names) ?? []),
      ...(declared.protect ?? []),
    ],
    keep: declared.keep ?? [],
    importsFromWorkdir: importsFromCurrentFolder(command),
    testFiles,
  };
}

/** It also throws whatever would keep the task's workspace from being made. */
export function imagesOf(layout: Layout, task: Task): TaskImages {
  const { source } = setupOf(layout, task).image;
  if (!source) return { names: [], usesDefault: true };
  if ('name' in source) return { names: [source.name] };
  return { names: basesOf(readFileSync(join(source.context, 'Dockerfile'), 'utf8')), isBuilt: true };
}

/** The folders that both splits get: a Dockerfile's, and the others where the splits have none of their own. */
export function sharedFoldersOf({ image, files, test_files }: WorkspaceDeclaration, hasSplitFolders: boolean) {
  const shown = [image && isDockerfile(image) && posix.dirname(image), !hasSplitFolders && files];
  const named = (folders: unknown[]) => folders.filter((folder) => typeof folder === 'string');
  return { shown: named(shown), hidden: named([!hasSplitFolders && test_files]) };
}

function sourceOf({ declared, root, files }: Layout, task: Task): ImageSource | undefined {
  const isOwn = !isBlank(task.image);
  const image = isOwn ? task.image : declared.image;
  if (image === undefined) return undefined;
  if (typeof image !== 'string' || !isImage(image))
    throw refusal(task, `its column "image" names no image: ${IMAGE_RULE}`);
  if (!isDockerfile(image)) return { name: image.startsWith('/') ? posix.normalize(image) : image };
  if (isOwn && !files) throw refusal(task, `its Dockerfile must be among its split's files. ${DECLARE_FILES}`);
  const label = posix.join(isOwn && files ? files : '.', image);
  if (!existsSync(join(root, label))) throw refusal(task, `there is no ${label}. Create it, or correct the path.`);
  return { context: join(root, posix.dirname(label)), label };
}

const DECLARE_FILES = 'Give each split a folder, as in "files: {train: files/train, eval: files/eval}".';

function folderOf(layout: Layout, task: Task, key: 'files' | 'test_files'): string | undefined {
  const { declared, root, files, hasSplitFolders } = layout;
  const written = declared[key];
  if (written === undefined) return undefined;
  // "tests" is a natural name for the folder, and is also the column that holds the command of builtin:tests.
  const isCommand = written === 'tests' && !isFolder(join(root, files ?? '.', String(task.tests)));
  const isColumn = Object.hasOwn(task, written) && !isCommand;
  if (isColumn && isBlank(task[written])) return undefined;
  const name = isColumn ? pathInFolder.safeParse(task[written]).data : written;
  if (!name) throw refusal(task, `its column "${written}" must name a folder among its split's files.`);
  // Tasks' own folders would otherwise go to the runs of both splits.
  if (!files && (isColumn || hasSplitFolders))
    throw refusal(task, `"${name}" must be among its split's files. ${DECLARE_FILES}`);
  const path = posix.join(files ?? '.', name);
  if (isFolder(join(root, path))) return join(root, path);
  const orColumn = isColumn ? '' : `, and it has no column "${written}"`;
  throw refusal(
    task,
    `for "${key}", the folder ${path} is missing or empty${orColumn}. Create it, or correct the name.`,
  );
}

const isFolder = (path: string) => existsSync(path) && statSync(path).isDirectory();
const isBlank = (value: unknown) => value === undefined || value === null || value === '';

function refusal({ id }: Task, problem: string): TrainplaneError {
  return new TrainplaneError('invalid_input', `${MANIFEST_FILE}: workspace: task ${id}: ${problem}`);
}
