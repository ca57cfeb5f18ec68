import { onPostgres, recoveries } from './scenarios.ts';
import { sweep } from './sweep.ts';

for (const scenario of recoveries) sweep(scenario, onPostgres);
