# For `benchmarks.sites`: each question, with the names of the pages that answer it.
# Model-labelled, and written before any result was seen.
postgresql-doc-15:
  how do I back up a single database to a file: app-pgdump backup-dump
  restore the database to how it was at a certain time: continuous-archiving runtime-config-wal
  why is my query slow and what does the planner do with it: using-explain sql-explain
  insert a row or update it if it already exists: sql-insert sql-merge
  allow remote hosts to connect with a password: auth-pg-hba-conf auth-password runtime-config-connection
  how much memory should shared_buffers get: runtime-config-resource
  build an index without blocking writes: sql-createindex sql-reindex
  reclaim disk space after deleting many rows: routine-vacuuming sql-vacuum
  load a CSV file into a table: sql-copy populate
  split a large table by date range: ddl-partitioning
  extract a field from a JSON column: functions-json datatype-json
  see which queries are running right now: monitoring-stats monitoring-ps
  two transactions wait for each other forever: explicit-locking runtime-config-locks
  set up a read-only replica: warm-standby hot-standby
  walk a tree of parent and child rows in one query: queries-with
  let each user see only their own rows: ddl-rowsecurity sql-createpolicy
  move to a new major version: upgrading pgupgrade
  running total over ordered rows: tutorial-window functions-window sql-expressions
  find strings that are spelled similarly: pgtrgm fuzzystrmatch
  log statements that take longer than a second: runtime-config-logging auto-explain
python3.11-doc:
  run an external command and capture its output: subprocess asyncio-subprocess
  parse command line options: argparse optparse getopt
  join two parts of a file path: os.path pathlib
  count how often each item occurs in a list: collections
  remember the results of a slow function: functools
  turn a string into a date: datetime time
  delete a directory with everything in it: shutil
  isolate a project's installed packages: venv
  find out which functions take the most time: profile
  replace an object with a fake during a test: unittest.mock unittest.mock-examples
  download a web page: urllib.request urllib2 http.client
  generate a secure random token: secrets
  why is 0.1 + 0.2 not exactly 0.3: floatingpoint design
  run several coroutines at the same time: asyncio-task
  write log messages to a file that rotates: logging.handlers logging-cookbook
  sort a list of objects by an attribute: sorting
  read a spreadsheet exported with commas: csv
  where is memory being allocated and leaking: tracemalloc
  call a function in a shared C library: ctypes extending
  class that generates __init__ from its fields: dataclasses
git-doc:
  undo my last commit but keep the changes: git-reset
  put my unfinished changes aside for a moment: git-stash
  find the commit that introduced a bug: git-bisect git-bisect-lk2009
  who last changed this line: git-blame git-annotate
  copy one commit from another branch: git-cherry-pick
  squash several commits into one: git-rebase
  remove untracked files: git-clean
  stop git from tracking build output: gitignore
  recover a branch that I deleted by accident: git-reflog user-manual git-fsck
  check out two branches at once in different folders: git-worktree
  clone only the latest history: git-clone git-fetch shallow
  run a script before every commit: githooks
  avoid typing my password on every push: gitcredentials git-credential-cache git-credential-store
  convert line endings between Windows and Linux: gitattributes git-config gitfaq
  include another repository inside mine: git-submodule gitsubmodules using-merge-subtree
  change the URL of origin: git-remote
  mark a release with a signed version number: git-tag
  remove a large file from all of history: git-filter-branch
  export the sources as a zip file: git-archive
  send my commits by email: git-send-email git-format-patch
manpages-zh:
  怎样修改文件的访问权限: chmod.1
  查看磁盘还剩多少空间: df.1
  统计一个目录占用了多少空间: du.1
  在文件里查找包含某个字符串的行: grep.1
  把多个文件打包成一个归档: tar.1 cpio.1 ar.1
  测试另一台主机是否能连通: ping.8
  退出登录以后让程序继续运行: nohup.1
  查看系统日志: journalctl.1 dmesg.8
  让服务开机自动启动: systemctl.1 ntsysv.8
  转换文本文件的字符编码: iconv.1
  比较两个文件有什么不同: diff.1 comm.1
  去掉重复的行: uniq.1 sort.1
  创建符号链接: ln.1
  把文件复制到远程服务器: scp.1
  设置防火墙规则: iptables.8
  查看内存使用情况: free.1 vmstat.8
  抓取网络数据包: tcpdump.8
  修改系统时区: timedatectl.1 tzselect.8 localtime.5
  给硬盘分区: fdisk.8
  显示文件的最后几行: tail.1
