import { SPLITS } from '../../../contract/operation.ts';
import type { HostedDriver } from '../../driver.ts';
import { isDockerfile, needsOfWorkspace, workspaceSchema } from '../../workspaces/declaration.ts';
import { type Declared, groupColumnOf, sourceSchema } from './declaration.ts';
import { exportTasks } from './export-tasks.ts';
import { importTasks } from './import.ts';
import { CONFIG_FILE, excludedFolders } from './task-list.ts';

/** Folders of Harbor's tasks, each played in a workspace and graded by its own `tests/test.sh`. */
export const harbor: HostedDriver<Declared> = {
  name: 'harbor',
  selectedBy: () => 'protocol: openenv',
  keys: { source: sourceSchema.optional(), workspace: workspaceSchema },
  claims: ({ protocol, source }) => protocol === 'openenv' && source?.kind === 'harbor',
  checkManifest({ source, workspace = {} }, complain) {
    if (!source.train && !source.eval) complain('source', 'give it "train", "eval" or both.');
    if (workspace.files ?? workspace.test_files)
      complain('workspace', 'a Harbor task brings its own files and tests. Remove "files" and "test_files".');
    if (workspace.image && isDockerfile(workspace.image))
      complain('workspace', "a Harbor task's Dockerfile goes in its own environment/. Name an image here, or none.");
  },
  splitsOf: ({ source }) => SPLITS.filter((split) => source[split]),
  howToDeclare: (split) => `Add "source.${split}" to`,
  importFrom: importTasks,
  complete: (manifest, dir) =>
    manifest.source.exclude
      ? { ...manifest, source: { ...manifest.source, exclude: excludedFolders(dir, manifest.source) } }
      : manifest,
  contentsOf: ({ source }) => ({
    declared: SPLITS.map((split) => ({ key: `source.${split}`, path: source[split], kind: 'folder' })),
    taskFiles: {},
    // The server reads the manifest again, and must find the tasks that it excludes.
    otherFiles: source.exclude?.map((path) => `${path}/${CONFIG_FILE}`),
    leftOut: source.exclude,
    sharedFolders: [],
    splitFolders: { train: source.train, eval: source.eval },
    shownInTraining: source.train ? [source.train] : [],
  }),
  exportTasks,
  settingsOf: ({ source, workspace = {} }) => {
    const { kind, reward, build } = source;
    return { workspace, source: { kind, reward, build }, group_by: groupColumnOf(source) };
  },
  traitsOf: ({ workspace = {} }) => ({
    needs: needsOfWorkspace(workspace),
    scoredBy: "the Harbor tasks' tests",
    reads: 'unknown',
    paysBareAnswer: false,
    hasTools: true,
    scoresStoredRollouts: false,
  }),
  load: async (site, listeners) => (await import('./load.ts')).load(site, listeners),
};
