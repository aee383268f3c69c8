import type { JsonObject } from '../../contract/json.ts';
import { type Manifest, unreadableReply } from '../../contract/manifest.ts';
import { SPLITS, type Split } from '../../contract/operation.ts';
import type { Serving } from '../../contract/serving.ts';
import type { Contents, HostedDriver } from '../driver.ts';
import type { Traits } from '../traits.ts';
import { declarationOf } from './declaration.ts';
import { readFacts } from './facts.ts';
import type { Framework, SourceDeclaration } from './framework.ts';
import {
  EXPORTED_FACTS,
  EXPORTED_LOCK_FOLDER,
  exportedTaskFile,
  type Facts,
  type RunFacts,
  runFactsSchema,
} from './layout.ts';

/** `exported` is not written by an author. It is read from the prepared folder, and stored with the manifest. */
interface Own<Source> {
  source: Source;
  unreadable_reply?: Serving['unreadable_reply'];
  exported: Facts;
}

/** The driver of one framework's environments. */
export function sourceDriver<Source extends SourceDeclaration>(
  framework: Framework<Source>,
): HostedDriver<Own<Source>> {
  const { kind } = framework;
  return {
    name: kind,
    selectedBy: () => 'protocol: openenv',
    keys: { source: framework.schema.optional(), unreadable_reply: unreadableReply },
    claims: ({ protocol, source }) => protocol === 'openenv' && source?.kind === kind,
    checkManifest({ source }, complain) {
      if (framework.splitsOf(source).length === 0) complain('source', 'give it "train", "eval" or both.');
      framework.check?.(source, complain);
    },
    splitsOf: ({ source }) => framework.splitsOf(source),
    howToDeclare: (split) => `Add "source.${split}" to`,
    importFrom: (nameOrPath) => framework.import(nameOrPath),
    prepare: async ({ source }, dir, workshop) =>
      (await import('./prepare.ts')).prepare(framework, source, dir, workshop),
    complete: (manifest, dir) => ({ ...manifest, exported: readFacts(dir) }),
    contentsOf: (manifest) => contentsOf(framework, manifest),
    exportTasks: async ({ source, exported }, dir) => ({
      dir,
      declaration: declarationOf(framework.splitsOf(source), exported),
      hasReaders: true,
      shownColumns: exported.inputs,
      areRowsEditable: false,
      warnings: exported.warnings,
    }),
    settingsOf: ({ source, exported, unreadable_reply }, split) => ({
      tools: exported.interactive ? kind : undefined,
      unreadable_reply: unreadable_reply ?? framework.unreadableReply,
      source: { ...settingsOfRun(source, split), exported: runFactsSchema.parse(exported) },
    }),
    traitsOf: (serving) => traitsOf(framework, serving.source as Source & JsonObject & { exported: RunFacts }),
    load: async (site, listeners) => (await import('./load.ts')).load(framework.adapter, site, listeners),
  };
}

function contentsOf<Source extends SourceDeclaration>(
  framework: Framework<Source>,
  { source, exported }: Manifest & Own<Source>,
): Contents {
  const folder = framework.folderOf(source);
  const splits = framework.splitsOf(source);
  const code = folder ? [folder.path] : [];
  return {
    declared: [
      ...(folder ? [{ ...folder, kind: 'folder' as const }] : []),
      ...splits.map((split) => ({ key: `source.${split}`, path: exportedTaskFile(split), kind: 'file' as const })),
    ],
    taskFiles: Object.fromEntries(splits.map((split) => [split, exportedTaskFile(split)])),
    otherFiles: [EXPORTED_FACTS],
    sharedFolders: [...code, EXPORTED_LOCK_FOLDER],
    splitFolders: {},
    // A source's code holds both splits by its nature. The policy can read it only through code of its own.
    shownInTraining: exported.executes_policy_code ? code : [],
  };
}

/** A run's spec is shown to its submitter, who could make the other split's tasks from its settings or the seed. */
function settingsOfRun(source: SourceDeclaration, split: Split): JsonObject {
  const other = SPLITS.find((one) => one !== split);
  const leftOut = [other, `${other}_tasks`, 'seed'];
  return Object.fromEntries(Object.entries(source).filter(([key]) => !leftOut.includes(key)));
}

function traitsOf<Source extends SourceDeclaration>(
  framework: Framework<Source>,
  source: Source & { exported: RunFacts },
): Traits {
  const { interactive, executes_policy_code: isSandboxed } = source.exported;
  return {
    needs: {
      confinement: true,
      python: { because: `is written for ${framework.kind}` },
      sandbox: isSandboxed,
      localSandbox: isSandboxed,
    },
    scoredBy: framework.scoredBy(source),
    reads: 'unknown',
    paysBareAnswer: true,
    hasTools: interactive,
    needsToolCall: source.exported.scores_plain_reply === false,
    scoresStoredRollouts: !interactive,
  };
}
