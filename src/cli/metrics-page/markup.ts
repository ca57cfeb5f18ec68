/** HTML that is safe to embed. Only `html` makes it from outside text, so no name or error can become markup. */
export class Markup {
  constructor(readonly text: string) {}
}

type Content = Markup | string | number | false | readonly Content[];

/** A template tag that escapes every value but `Markup`. Lists are joined, and `false` is nothing. */
export function html(literals: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(
    literals.map((literal, at) => literal.replace(/\n\s*/g, '\n') + textOf(values[at] ?? false)).join(''),
  );
}

function textOf(content: Content): string {
  if (content instanceof Markup) return content.text;
  if (typeof content === 'object') return content.map(textOf).join('');
  return content === false ? '' : `${content}`.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
