/* Keeps each cloud's code together. Linux maps a file in large pieces, so a run that touches code all over the binary
   has nearly all of it resident. A function goes to the first section that matches; `?*` skips those that a crate only
   happened to instantiate, whose names end in it. Nothing but memory depends on this file. */
SECTIONS {
  /* What every run uses, whichever crate's type it is for. */
  .text.common : {
    *(.text.*schemars* .text.*grow_one* .text.*5btree* .text.*drop_in_place* .text.*9hashbrown3raw* .text.*4mpsc* .text.*4http6header* .text.*3ops4drop*)
  }
  .text.gke : { *(.text.*nodegroup_gke?* .text.*google_cloud_auth?*) }
  .text.scaleway : { *(.text.*nodegroup_scaleway?*) }
  .text.duplo : { *(.text.*nodegroup_duplo?*) }
  .text.eks : { *(.text.*nodegroup_eks?* .text.*aws_config* .text.*aws_sdk* .text.*aws_smithy_runtime?* .text.*quick_xml?*) }
  .text.drain : {
    *(.text.*nodegroup_drain?* .text.*kube_client?* .text.*kube_core?* .text.*k8s_openapi* .text.*jsonpath_rust* .text.*regex_automata?* .text.*regex_syntax?*)
  }
  .text.yaml : { *(.text.*serde_saphyr?* .text.*granit_parser?*) }
  .text.adopt : { *(.text.*nodegroup_adopt?*) }
} INSERT AFTER .text;
