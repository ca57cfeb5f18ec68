import { writeFileSync } from 'node:fs';
import { referencePages } from './references.ts';

for (const [path, text] of Object.entries(referencePages())) writeFileSync(path, text);
