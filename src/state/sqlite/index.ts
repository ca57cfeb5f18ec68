export { openSqlite, probeSqlite } from './open.ts';
export { previewMigrated } from './preview.ts';
export { FileReader } from './reader.ts';
