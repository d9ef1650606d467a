/* tallybn: Bayesian networks learned from contingency tables that are counted in OpenCL kernels. */
#ifndef TALLYBN_TALLYBN_H
#define TALLYBN_TALLYBN_H

#include <tallybn/answers.h>
#include <tallybn/audit.h>
#include <tallybn/compare.h>
#include <tallybn/context.h>
#include <tallybn/device.h>
#include <tallybn/evidence.h>
#include <tallybn/families.h>
#include <tallybn/fill.h>
#include <tallybn/frame.h>
#include <tallybn/graph.h>
#include <tallybn/hidden.h>
#include <tallybn/inference.h>
#include <tallybn/info.h>
#include <tallybn/knowledge.h>
#include <tallybn/learn.h>
#include <tallybn/memory.h>
#include <tallybn/model.h>
#include <tallybn/output.h>
#include <tallybn/parent_sets.h>
#include <tallybn/read.h>
#include <tallybn/score.h>
#include <tallybn/sequence.h>
#include <tallybn/table.h>
#include <tallybn/team.h>
#include <tallybn/times.h>
#include <tallybn/validation.h>
#include <tallybn/view.h>

#endif
