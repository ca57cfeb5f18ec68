import { onPostgres, singlePass } from './scenarios.ts';
import { sweep } from './sweep.ts';

for (const scenario of singlePass) sweep(scenario, onPostgres);
