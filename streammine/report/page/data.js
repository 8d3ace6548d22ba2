// The report's data, as contents.py writes it, and questions about it.

const MOST_MATCHES = 12;
const RANKS = { name: 0, words: 1, starts: 1, part: 2 };
const PLAIN = { "-": " ", "(": " ", ")": " ", ø: "o", ł: "l", đ: "d", æ: "ae", œ: "oe", ß: "ss", ς: "σ" };

/** The text without case, accents, quotes, hyphens, brackets or extra spaces, as in web/item_index.py. */
function fold(text) {
  const bare = text.toLowerCase().normalize("NFKD");
  const plain = bare.replace(/[\u0300-\u036f'`\u2018\u2019\u02bc"“”„′«»]/g, "").replace(/[-()øłđæœßς]/g, (old) => PLAIN[old]);
  return plain.trim().replace(/\s+/g, " ");
}

export const inOrder = (names) => [...names].sort(new Intl.Collator("en", { numeric: true }).compare);

export class Report {
  #byItem;
  #texts;

  static async unpack(base64) {
    const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
    const text = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    return new Report(await new Response(text).json());
  }

  constructor(contents) {
    Object.assign(this, contents);
    this.#byItem = new Map(this.products.map((product) => [product.item, product]));
    const categories = new Set(this.products.map(({ category }) => category).filter(Boolean));
    this.categories = inOrder(categories);
  }

  /** The names that several products have. */
  get sharedNames() {
    const seen = new Set();
    return this.products.map(({ name }) => name).filter((name) => seen.size === seen.add(name).size);
  }

  /** The months in which a change began, as "2024-03". */
  get months() {
    return [...new Set(this.signals.map(({ since }) => since.slice(0, 7)))].sort();
  }

  /** The signals as people read them, in the shape that /api/signals gives with `ranges`. */
  get lines() {
    return this.signal_lines.map(({ rows, text, slides }) => {
      const members = rows.map((row) => this.signals[row]);
      return text ? { ...members[0], slides, range: { text, members } } : members[0];
    });
  }

  product(item) {
    return this.#byItem.get(item);
  }

  /** Whether any of these items is in the category. With no category, all are. */
  isIn(category, items) {
    return !category || items.some((item) => this.product(item)?.category === category);
  }

  /** The period's slides, each with its count. */
  counted(counts) {
    return this.slides.map((slide, i) => ({ ...slide, count: counts[i] }));
  }

  companions({ companions, own_companions: own = [], count: of }, ofItsCategory) {
    return (ofItsCategory ? own : companions).map(([row, count, adjusted_lift, customers]) => {
      const { item, name, stopped } = this.products[row];
      return { item, name, stopped, count, confidence: count / of, adjusted_lift, customers };
    });
  }

  /** The products that hold every word, graded as in web/item_index.py: the best matches first, then the best sellers. */
  search(typed, category) {
    this.#texts ??= this.products.map(({ item, name }) => `\n${fold(item)}\n${fold(name)}\n`);
    const phrase = fold(typed);
    const words = phrase.split(" ");
    const patterns = (end) =>
      words.map((word) => new RegExp(`(?<![\\p{L}\\p{N}_])${word.replace(/[$()*+./?[\\\]^{|}]/g, "\\$&")}${end}`, "u"));
    const [starts, whole] = [patterns(""), patterns("(?![\\p{L}\\p{N}_])")];
    const grade = (text) => {
      if (text.includes(`\n${phrase}\n`)) return "name";
      if (whole.every((word) => word.test(text))) return "words";
      return starts.every((word) => word.test(text)) ? "starts" : "part";
    };
    const found = this.#texts.flatMap((text, row) =>
      words.every((word) => text.includes(word)) ? { ...this.products[row], match: grade(text) } : [],
    );
    const wanted = found.filter(({ item }) => this.isIn(category, [item]));
    const offered = wanted.length ? wanted : found.map((product) => ({ ...product, outside: category }));
    return offered.sort((a, b) => RANKS[a.match] - RANKS[b.match]).slice(0, MOST_MATCHES);
  }
}
