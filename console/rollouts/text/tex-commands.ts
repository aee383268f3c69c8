// The commands that a drawn formula may use. Each shows all of its arguments, and moves nothing over anything else.

const LETTERS = `alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa lambda mu nu xi pi varpi
  rho varrho sigma varsigma tau upsilon phi varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi
  Omega ell hbar aleph imath jmath Re Im wp`;
const SYMBOLS = `infty partial nabla forall exists nexists neg lnot emptyset varnothing angle measuredangle triangle
  square Box blacksquare diamond Diamond bigcirc bigstar bigtriangleup bigtriangledown clubsuit diamondsuit heartsuit
  spadesuit checkmark dagger prime degree top bot therefore because backslash colon pounds dots ldots cdots vdots ddots
  dotsb dotsc dotsi dotsm dotso`;
const OPERATORS = `pm mp times div cdot ast star circ bullet oplus ominus otimes odot cap cup setminus wedge vee land
  lor Join sum prod coprod int iint iiint oint bigcap bigcup bigoplus bigotimes bigvee bigwedge limits nolimits`;
const RELATIONS = `le leq leqslant ge geq geqslant lt gt ne neq nleq ngeq ll gg lesssim gtrsim approx sim simeq cong
  ncong equiv doteq triangleq coloneqq propto prec preceq succ succeq in notin ni subset subseteq subsetneq supset
  supseteq mid nmid parallel nparallel perp vdash models not`;
const ARROWS = `to gets mapsto longmapsto implies impliedby iff rightarrow leftarrow leftrightarrow Rightarrow Leftarrow
  Leftrightarrow longrightarrow longleftarrow longleftrightarrow Longrightarrow Longleftarrow Longleftrightarrow uparrow
  downarrow nearrow nwarrow searrow swarrow hookrightarrow rightleftharpoons xrightarrow xleftarrow`;
const FUNCTIONS = `sin cos tan cot sec csc arcsin arccos arctan sinh cosh tanh coth exp log ln lg lim liminf limsup max
  min sup inf arg deg det dim gcd ker Pr mod bmod pmod operatorname mathop mathbin mathrel`;
const DELIMITERS = `left middle right big bigl bigr Big Bigl Bigr bigg biggl biggr Bigg Biggl Biggr langle rangle lceil
  rceil lfloor rfloor lbrace rbrace lbrack rbrack vert lvert rvert Vert lVert rVert`;
const STRUCTURES = `frac dfrac tfrac cfrac over binom dbinom tbinom choose sqrt boxed fbox overset underset stackrel
  substack begin end hline cr nonumber notag allowbreak quad qquad displaystyle textstyle`;
const ACCENTS = `hat widehat tilde widetilde bar vec dot ddot check breve acute grave overline underline overbrace
  underbrace overrightarrow overleftarrow overleftrightarrow cancel`;
const FONTS = `text textbf textit textrm textsf texttt textnormal emph mbox mathrm mathbf mathit mathsf mathtt mathbb
  mathcal mathscr mathfrak boldsymbol bm bold pmb bf it rm`;

export const TEX_COMMANDS = new Set([
  ...[LETTERS, SYMBOLS, OPERATORS, RELATIONS, ARROWS, FUNCTIONS, DELIMITERS, STRUCTURES, ACCENTS, FONTS]
    .join(' ')
    .split(/\s+/),
  ...'\\{}$%&#_|,:;! \n',
]);
