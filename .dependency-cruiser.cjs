// Each folder of src/ is a room, and may import only from the rooms listed for it.
const MAY_IMPORT = {
  contract: [],
  answers: [],
  files: ['contract'],
  tasks: ['contract', 'files'],
  recipes: ['contract'],
  client: ['contract'],
  sdk: ['contract', 'answers', 'files', 'client'],
  isolation: ['contract', 'files'],
  sandbox: ['contract', 'files', 'isolation'],
  executors: ['contract', 'files', 'isolation'],
  environment: ['contract', 'answers', 'files', 'tasks', 'isolation', 'client'],
  runner: ['contract', 'files', 'isolation', 'sandbox', 'environment', 'client'],
  server: ['contract', 'files', 'tasks', 'recipes', 'isolation', 'executors', 'sandbox', 'environment', 'client'],
  // It starts the server and the runner as processes, and imports neither.
  cli: ['contract', 'files', 'tasks', 'recipes', 'client', 'isolation', 'sandbox', 'environment'],
};

module.exports = {
  forbidden: [
    ...Object.entries(MAY_IMPORT).map(([room, others]) => ({
      name: `${room}-keeps-to-its-rooms`,
      severity: 'error',
      from: { path: `^src/${room}/` },
      to: { path: '^src/', pathNot: `^src/(${[room, ...others].join('|')})/` },
    })),
    {
      name: 'every-file-is-in-a-room',
      severity: 'error',
      from: { path: '^src/', pathNot: `^src/(${Object.keys(MAY_IMPORT).join('|')})/` },
      to: {},
    },
    {
      name: 'console-keeps-to-the-public-api',
      severity: 'error',
      from: { path: '^console/' },
      to: { path: '^src/', pathNot: '^src/(contract/|client/(calls|json-api)\\.ts$)' },
    },
    {
      name: 'contract-does-no-io',
      severity: 'error',
      from: { path: '^src/contract/' },
      to: { dependencyTypes: ['core'], pathNot: '^(node:)?path$' },
    },
    {
      name: 'no-cycles',
      severity: 'error',
      from: {},
      to: { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } },
    },
  ],
  options: {
    tsPreCompilationDeps: true,
    doNotFollow: { path: 'node_modules' },
    exclude: { path: '\\.test\\.ts$' },
  },
};
