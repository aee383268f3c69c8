export { fingerprintFiles, type Unscanned } from './content-prints.ts';
export { type Filtered, filteredName, filterFile } from './filter-file.ts';
export { type FoundTask, findTasks, pathsIn } from './find-tasks.ts';
export { INSIDE } from './member-names.ts';
export { fingerprintComposedTasks, fingerprintTasks } from './task-prints.ts';
