// `python -m pytest` and `python -c` look in the current folder first. A new `argparse.py` there would run in place of
// the real one, inside the grader, even in a task whose tests never run the policy's code.
import type { Change } from './provider.ts';

const STANDARD_LIBRARY = `
  __future__ _abc _aix_support _ast _ast_unparse _asyncio _bisect _blake2 _bootsubprocess _bz2 _codecs _collections
  _collections_abc _colorize _compat_pickle _compression _contextvars _crypt _csv _ctypes _curses _curses_panel
  _datetime _dbm _decimal _elementtree _functools _gdbm _hashlib _heapq _hmac _imp _interpreters _io _json _locale
  _lsprof _lzma _markupbase _md5 _msi _multibytecodec _multiprocessing _opcode _opcode_metadata _operator
  _osx_support _overlapped _pickle _posixshmem _posixsubprocess _py_abc _py_warnings _pydatetime _pydecimal _pyio
  _pylong _pyrepl _queue _random _scproxy _sha1 _sha2 _sha256 _sha3 _sha512 _signal _sitebuiltins _socket _sqlite3
  _sre _ssl _stat _statistics _string _strptime _struct _suggestions _symtable _sysconfig _thread _threading_local
  _tkinter _tokenize _tracemalloc _typing _uuid _warnings _weakref _weakrefset _winapi _wmi _zoneinfo _zstd abc aifc
  annotationlib argparse array ast asynchat asyncio asyncore atexit audioop base64 bdb binascii bisect bz2 cProfile
  calendar cgi cgitb chunk cmath cmd code codecs codeop collections colorsys compileall compression concurrent
  configparser contextlib contextvars copy copyreg crypt csv ctypes curses dataclasses datetime dbm decimal difflib
  dis distutils doctest email encodings ensurepip enum errno faulthandler fcntl filecmp fileinput fnmatch fractions
  ftplib functools gc genericpath getopt getpass gettext glob graphlib grp gzip hashlib heapq hmac html http imaplib
  imghdr imp importlib inspect io ipaddress itertools json keyword lib2to3 linecache locale logging lzma mailbox
  mailcap marshal math mimetypes mmap modulefinder msilib msvcrt multiprocessing netrc nis nntplib nt ntpath
  nturl2path numbers opcode operator optparse os ossaudiodev pathlib pdb pickle pickletools pipes pkgutil platform
  plistlib poplib posix posixpath pprint profile pstats pty pwd py_compile pyclbr pydoc pyexpat queue quopri random
  re readline reprlib resource rlcompleter runpy sched secrets select selectors shelve shlex shutil signal site
  smtpd smtplib sndhdr socket socketserver spwd sqlite3 sre_compile sre_constants sre_parse ssl stat statistics
  string stringprep struct subprocess sunau symtable sysconfig syslog tabnanny tarfile telnetlib tempfile termios
  textwrap threading time timeit tkinter token tokenize tomllib trace traceback tracemalloc tty types typing
  unicodedata unittest urllib uu uuid venv warnings wave weakref webbrowser winreg winsound wsgiref xdrlib xml
  xmlrpc zipapp zipfile zipimport zlib zoneinfo`;
const OF_PYTEST =
  'attr colorama ctrf exceptiongroup iniconfig org packaging pluggy py pygments tomli typing_extensions';
const MODULES = new Set(`${STANDARD_LIBRARY} ${OF_PYTEST}`.trim().split(/\s+/));

const MODULE_FILE = /^(\w+)(?:\/__init__)?(?:\.[\w-]+)?\.(?:py|so)$/;
/** pytest loads the plugins that these list. */
const METADATA = /^[^/]+\.(dist|egg)-info$/i;

/** Whether a command or a script starts Python so that it imports from the current folder. */
export function importsFromCurrentFolder(script: string): boolean {
  return (
    script.includes('PYTHONPATH=') ||
    /\bpython[\d.]*["']?(\s+-[A-Za-z]+){0,8}?\s+(-[A-Za-z]*[mc]\b|-(\s|$)|<)/.test(script)
  );
}

/** Whether the change adds something to `folder` that Python would load in place of its own or of pytest's. */
export function shadowsPython({ path, before, after }: Change, folder: string): boolean {
  const prefix = folder === '/' ? folder : `${folder}/`;
  if (before || !path.startsWith(prefix)) return false;
  const name = path.slice(prefix.length);
  return (
    METADATA.test(name) ||
    MODULES.has(after === 'link' && MODULES.has(name) ? name : (MODULE_FILE.exec(name)?.[1] ?? ''))
  );
}
