// Each folder of src/ may import only from itself and from the folders listed for it.
const BASICS = ['text', 'contract', 'formats', 'files', 'installation'];
const SERVING = ['workspaces', 'environments', 'episodes', 'diagnosis', 'episode-server'];
const MAY_IMPORT = {
  text: [],
  answers: [],
  contract: ['text'],
  formats: ['text', 'contract'],
  files: ['text', 'contract'],
  installation: ['contract', 'files'],
  archives: BASICS,
  tasks: [...BASICS, 'archives'],
  recipes: ['text', 'contract', 'formats'],
  client: ['text', 'contract'],
  isolation: BASICS,
  sdk: [...BASICS, 'answers', 'client', 'isolation'],
  sandbox: [...BASICS, 'archives', 'isolation'],
  executors: [...BASICS, 'isolation'],
  workspaces: [...BASICS, 'archives', 'isolation', 'sandbox', 'executors'],
  environments: [...BASICS, 'answers', 'tasks', 'isolation', 'client', 'workspaces'],
  episodes: [...BASICS, 'tasks', 'isolation', 'client', 'environments'],
  diagnosis: [...BASICS, 'tasks', 'environments', 'episodes'],
  'episode-server': [...BASICS, 'tasks', ...SERVING],
  runner: [...BASICS, 'archives', 'isolation', 'sandbox', 'client', ...SERVING],
  server: [
    ...BASICS,
    'archives',
    'tasks',
    'recipes',
    'isolation',
    'executors',
    'sandbox',
    'client',
    'workspaces',
    'environments',
    'episodes',
  ],
  // It starts the server and the runner as processes, and imports neither.
  cli: [...BASICS, 'archives', 'tasks', 'recipes', 'client', 'isolation', 'sandbox', ...SERVING],
};

// A folder of src/server may import only from those before it. The program's own files, such as main.ts, come last.
const SERVER_LAYERS = [
  'db',
  'settings',
  'replicas',
  'services',
  'accounts',
  'sign-in',
  'console',
  'http',
  'archives',
  'registry',
  'integrity',
  'judge',
  'series',
  'records',
  'datasets',
  'evaluations',
  'runs',
  'ownership',
  'storage',
  'webhooks',
  'ingest',
  'queue',
  'admission',
  'backup',
  'operations',
  'routes',
];

const anyOf = (names) => `(${names.join('|')})`;

const RULES = [
  ...Object.entries(MAY_IMPORT).map(([folder, others]) => ({
    name: `${folder}-keeps-to-its-folders`,
    from: { path: `^src/${folder}/` },
    to: { path: '^src/', pathNot: `^src/${anyOf([folder, ...others])}/` },
  })),
  {
    name: 'every-file-is-in-a-listed-folder',
    from: { path: '^src/', pathNot: `^src/${anyOf(Object.keys(MAY_IMPORT))}/` },
    to: {},
  },
  ...SERVER_LAYERS.map((layer, position) => ({
    name: `server-${layer}-imports-only-lower-layers`,
    from: { path: `^src/server/${layer}/` },
    to: { path: '^src/server/', pathNot: `^src/server/${anyOf(SERVER_LAYERS.slice(0, position + 1))}/` },
  })),
  {
    name: 'every-server-folder-is-a-layer',
    from: { path: '^src/server/.*/', pathNot: `^src/server/${anyOf(SERVER_LAYERS)}/` },
    to: {},
  },
  {
    name: 'episodes-know-only-the-driver-interface',
    from: { path: '^src/episodes/' },
    to: { path: '^src/environments/', pathNot: '^src/environments/(driver|fault|score|traits)\\.ts$' },
  },
  {
    name: 'server-reads-conversations-and-plays-no-episodes',
    from: { path: '^src/server/' },
    to: { path: '^src/episodes/', pathNot: '^src/episodes/conversation\\.ts$' },
  },
  {
    name: 'drivers-and-verifier-kinds-are-reached-through-their-catalog',
    from: { path: '^src/', pathNot: '^src/environments/(drivers|verifiers)/' },
    to: { path: '^src/environments/(drivers|verifiers)/', pathNot: '/catalog/' },
  },
  { name: 'no-folder-cycles', scope: 'folder', from: { path: '^src/' }, to: { circular: true } },
  {
    name: 'console-keeps-to-the-public-api',
    from: { path: '^console/' },
    to: { path: '^src/', pathNot: '^src/(contract/|text/|formats/csv\\.ts$|client/(calls|json-api)\\.ts$)' },
  },
  {
    name: 'contract-does-no-io',
    from: { path: '^src/(contract|text)/' },
    to: { dependencyTypes: ['core'], pathNot: '^(node:)?path$' },
  },
  { name: 'no-file-cycles', from: {}, to: { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } } },
];

module.exports = {
  forbidden: RULES.map((rule) => ({ ...rule, severity: 'error' })),
  options: {
    tsPreCompilationDeps: true,
    doNotFollow: { path: 'node_modules' },
    exclude: { path: '\\.test\\.ts$' },
  },
};
