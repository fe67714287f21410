// Finds the MPI launcher that started this process, and loads the plug-in for its MPI.
#pragma once
#include <memory>
#include <string>

#include "cluster/transport.hpp"

namespace reelfeed {

/// Starts MPI if a launcher started several processes, and otherwise returns null.
/// Throws Error if no plug-in fits.
std::unique_ptr<Transport> connect_to_launcher();

/// Open MPI binds a rank to one core or socket unless told otherwise, which would put all of its
/// threads there. This undoes a binding that nobody asked for.
void undo_default_binding();

/// The plug-ins that load here. Throws Error, with the remedy, if none does.
std::string describe_mpi_plugins();

}  // namespace reelfeed
