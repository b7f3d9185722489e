#pragma once

#include <memory>
#include <systemc>

namespace tilecast {

/// A SystemC context of our own, so that a process can simulate more than once. It must outlive its modules.
class FreshContext {
 public:
  FreshContext() {
    sc_core::sc_curr_simcontext = sc_core::sc_default_global_context = nullptr;
    context_ = std::make_unique<sc_core::sc_simcontext>();
    sc_core::sc_curr_simcontext = sc_core::sc_default_global_context = context_.get();
  }
  FreshContext(const FreshContext&) = delete;
  ~FreshContext() {
    context_.reset();
    sc_core::sc_curr_simcontext = outer_;
    sc_core::sc_default_global_context = outer_default_;
  }

 private:
  sc_core::sc_simcontext* outer_ = sc_core::sc_curr_simcontext;
  sc_core::sc_simcontext* outer_default_ = sc_core::sc_default_global_context;
  std::unique_ptr<sc_core::sc_simcontext> context_;
};

}  // namespace tilecast
