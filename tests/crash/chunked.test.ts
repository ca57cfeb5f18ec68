import { chunked, onPostgres } from './scenarios.ts';
import { sweep } from './sweep.ts';

for (const scenario of chunked) sweep(scenario, onPostgres);
