# A one-node Grid Engine, from Debian's packages, with the parallel environment "smp".

fetch() { unpack gridengine-{common,client,exec,master}; }

start() {
  # Debian has built these paths in. Only our namespace sees the mounts.
  local programs=/usr/lib/gridengine shared=/usr/share/gridengine
  for folder in $programs $shared; do mkdir -p $folder; mount --bind "root$folder" $folder; done
  rm -rf data; mkdir -p data/{default/common,spool,qmaster,execd,bin,lib,utilbin}
  for folder in bin lib utilbin; do ln -s "$programs" "data/$folder/$("$shared/util/arch")"; done
  cat >env.sh <<E
export SGE_ROOT=$PWD/data SGE_CELL=default SGE_QMASTER_PORT=16444 SGE_EXECD_PORT=16445
export PATH=\$PATH:$programs
E
  . ./env.sh
  export SGE_ND=1  # the daemons stay in the foreground

  echo localhost >data/default/common/act_qmaster
  edit admin_user=none binary_path="$PWD/data/bin" spooling_params="$PWD/data/spool" \
    qmaster_spool_dir="$PWD/data/qmaster" <"$shared/default-bootstrap" >data/default/common/bootstrap
  edit execd_spool_dir="$PWD/data/execd" min_uid=0 min_gid=0 mailer=/bin/true login_shells=none \
    load_report_time=00:00:05 <"$shared/default-configuration" >global
  {
    spoolinit berkeleydb libspoolb "$PWD/data/spool" init
    spooldefaults configuration global
    spooldefaults complexes "$shared/util/resources/centry"
    spooldefaults usersets "$shared/util/resources/usersets"
    spooldefaults managers root
  } >setup.log
  daemon qmaster sge_qmaster
  await qconf -sh
  daemon execd sge_execd
  await qconf -se localhost

  # Without a terminal, qconf's "editor" is the way to its templates.
  {
    qconf -as localhost
    configure -msconf schedule_interval=0:0:2
    configure '-ap smp' slots=16
    configure '-aq all.q' hostlist=localhost slots=16 pe_list=smp load_thresholds=NONE
  } >>setup.log 2>&1
  await timeout 60 qsub -sync y -b y -j y -o /dev/null /bin/true
}

# The script for sed that sets each NAME=VALUE in one of Grid Engine's tables.
script() { for pair; do echo "s|^${pair%%=*} .*|${pair%%=*} ${pair#*=}|"; done; }
edit() { sed "$(script "$@")"; }

# qconf takes a change only if the file's time has changed.
configure() {
  printf '#!/bin/sh\nsed -i "%s" "$1"; touch -d tomorrow "$1"\n' "$(script "${@:2}")" >editor
  chmod +x editor
  EDITOR=$PWD/editor qconf $1
}
