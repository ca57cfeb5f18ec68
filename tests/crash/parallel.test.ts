import { onPostgres, parallel } from './scenarios.ts';
import { sweep } from './sweep.ts';

for (const scenario of parallel) sweep(scenario, onPostgres);
